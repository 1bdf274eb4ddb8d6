#include "functors/rank_selection.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <random>
#include <vector>

#include "value/values.hpp"

namespace mapfold {
namespace {

/// So many fit in a core's cache.
constexpr size_t kMostCopied = 16 << 10;

/// No two numbers tie unless they are the very same, so the result does not depend on the order of arrival.
[[gnu::always_inline]] inline bool before(Value left, Value right) {
  if (left.type() == right.type() && left.isInteger() && left.isPlainLong() == right.isPlainLong())
    return left.bits() < right.bits();
  if (left.type() == Type::Double && right.type() == Type::Double && left.asDouble() != right.asDouble()) {
    return left.asDouble() < right.asDouble();
  }
  const int order = compare(left, right);
  return order != 0 ? order < 0 : speltBefore(left, right);
}

constexpr auto kBefore = [](Value left, Value right) { return before(left, right); };

/// The numbers strictly between two bounds, either of which may be missing.
struct Window {
  bool holds(Value number) const {
    return (!low.exists() || before(low, number)) && (!high.exists() || before(number, high));
  }

  Value low{};
  Value high{};
  size_t below = 0;  ///< How many come before it.
  size_t size = 0;
};

/// About `wanted` of the window's numbers, or all if it has no more.
std::vector<Value> sampleOf(const Values& numbers, const Window& window, size_t wanted) {
  std::minstd_rand random;  // NOLINT(cert-msc51-cpp): the result is the same for any sample
  const size_t stride = (window.size + wanted - 1) / wanted;
  std::vector<Value> sample;
  sample.reserve(std::min(window.size, wanted));
  size_t untilNext = 1;
  for (const Value number : numbers) {
    if (!window.holds(number) || --untilNext != 0) continue;
    sample.push_back(number);
    untilNext = stride == 1 ? 1 : 1 + random() % (2 * stride - 1);
  }
  return sample;
}

/// Floyd and Rivest's way: two numbers of a sample most likely enclose the rank, with few between them.
Value numberAt(const Values& numbers, size_t rank) {
  Window window{.size = numbers.size()};
  while (window.size > kMostCopied) {
    std::vector<Value> sample = sampleOf(numbers, window, kMostCopied / 4);
    const size_t middle = static_cast<size_t>(static_cast<double>(rank - window.below) /
                                              static_cast<double>(window.size) * static_cast<double>(sample.size()));
    const auto margin = static_cast<size_t>(1.3 * std::sqrt(sample.size()));
    const auto pivot = [&](size_t at) {
      const auto place = sample.begin() + static_cast<ptrdiff_t>(std::min(at, sample.size() - 1));
      std::nth_element(sample.begin(), place, sample.end(), kBefore);
      return *place;
    };
    const Value first = pivot(middle - std::min(middle, margin));
    const Value second = pivot(middle + margin);
    size_t beforeFirst = 0, upToFirst = 0, beforeSecond = 0, upToSecond = 0;
    for (const Value number : numbers) {
      beforeFirst += before(number, first) ? 1 : 0;
      upToFirst += before(first, number) ? 0 : 1;
      beforeSecond += before(number, second) ? 1 : 0;
      upToSecond += before(second, number) ? 0 : 1;
    }
    if (rank >= beforeFirst && rank < upToFirst) return first;
    if (rank >= beforeSecond && rank < upToSecond) return second;
    window = rank < beforeFirst    ? Window{window.low, first, window.below, beforeFirst - window.below}
             : rank < beforeSecond ? Window{first, second, upToFirst, beforeSecond - upToFirst}
                                   : Window{second, window.high, upToSecond, window.below + window.size - upToSecond};
  }
  std::vector<Value> rest = sampleOf(numbers, window, kMostCopied);
  const auto place = rest.begin() + static_cast<ptrdiff_t>(rank - window.below);
  std::nth_element(rest.begin(), place, rest.end(), kBefore);
  return *place;
}

/// One pass with no branch, for many ints or many doubles in memory. None for other numbers, or after bad luck with the
/// sample.
template <class Number>
std::optional<std::pair<Value, Value>> plainNumbersAtRank(std::span<const Value> numbers, size_t rank) {
  constexpr size_t kSample = 4096;
  constexpr size_t kMargin = 128;  // four standard deviations
  const Type type = numbers[0].type();
  const auto plain = [](Value value) { return std::bit_cast<Number>(value.bits()); };
  // Zero and NaN have several spellings.
  const auto isOdd = [&](Value value) {
    return value.type() != type || (type == Type::Double && (std::isnan(plain(value)) || value.bits() == INT64_MIN));
  };
  std::vector<Number> near(kSample);
  std::minstd_rand random;  // NOLINT(cert-msc51-cpp): the result is the same for any sample
  for (Number& each : near) {
    const Value value = numbers[random() % numbers.size()];
    if (isOdd(value)) return std::nullopt;
    each = plain(value);
  }
  const auto select = [&near](size_t at) {
    std::ranges::nth_element(near, near.begin() + static_cast<ptrdiff_t>(at));
    return near[at];
  };
  const size_t middle = rank * kSample / numbers.size();
  const Number low = middle < kMargin ? std::numeric_limits<Number>::lowest() : select(middle - kMargin);
  const Number high = middle + kMargin >= kSample ? std::numeric_limits<Number>::max() : select(middle + kMargin);

  near.resize(numbers.size() / 8);
  size_t below = 0;
  size_t count = 0;
  bool anyOdd = false;
  for (const Value value : numbers) {
    const Number number = near[count] = plain(value);
    anyOdd |= isOdd(value);
    below += number < low ? 1 : 0;
    if ((count += (static_cast<size_t>(number >= low) & static_cast<size_t>(number <= high))) == near.size())
      return std::nullopt;
  }
  const size_t next = std::min(rank + 1, numbers.size() - 1);
  if (anyOdd || rank < below || next >= below + count) return std::nullopt;
  near.resize(count);
  const auto at = [&](size_t index) { return Value::fromBits(type, std::bit_cast<int64_t>(select(index - below))); };
  return std::pair(at(rank), at(next));
}

}  // namespace

std::pair<Value, Value> numbersAtRank(const Values& numbers, size_t rank) {
  if (numbers.size() > kMostCopied && numbers.fitsInMemory()) {
    const std::span<const Value> all = numbers.asArray().elements();
    const auto found = all[0].type() == Type::Int32    ? plainNumbersAtRank<int64_t>(all, rank)
                       : all[0].type() == Type::Double ? plainNumbersAtRank<double>(all, rank)
                                                       : std::nullopt;
    if (found) return *found;
  }
  Value notANumber;
  for (const Value number : numbers) {
    if (!number.isInteger() && isNaN(number) && (!notANumber.exists() || speltBefore(number, notANumber)))
      notANumber = number;
  }
  if (notANumber.exists()) return {notANumber, notANumber};

  const Value low = numberAt(numbers, rank);
  Value high;
  size_t upToLow = 0;
  for (const Value number : numbers) {
    const bool after = before(low, number);
    upToLow += after ? 0 : 1;
    if ((!high.exists() || before(number, high)) && after) high = number;
  }
  return {low, upToLow > rank + 1 || !high.exists() ? low : high};
}

}  // namespace mapfold
