#include "pipeline/group/even_buckets.hpp"

#include <cmath>

#include "query/mongo/operands.hpp"
#include "query/mongo/operators.hpp"
#include "value/number/decimal.hpp"

namespace mapfold::pipeline {
namespace {

// ISO 3 and IEC 60063, as MongoDB has them: its R40 lacks 335.
constexpr std::array kR40 = {100, 106, 112, 118, 125, 132, 140, 150, 160, 170, 180, 190, 200,
                             212, 224, 236, 250, 265, 280, 300, 315, 355, 375, 400, 425, 450,
                             475, 500, 530, 560, 600, 630, 670, 710, 750, 800, 850, 900, 950};
constexpr std::array kR20 = {100, 112, 125, 140, 160, 180, 200, 224, 250, 280,
                             315, 355, 400, 450, 500, 560, 630, 710, 800, 900};
/// As in MongoDB, it has only the numbers that R40 lacks.
constexpr std::array kR80 = {103, 109, 115, 122, 128, 136, 145, 155, 165, 175, 185, 195, 206, 218,
                             230, 243, 258, 272, 290, 307, 325, 345, 365, 387, 412, 437, 462, 487,
                             515, 545, 575, 615, 650, 690, 730, 775, 825, 875, 925, 975};
constexpr std::array kE24 = {10, 11, 12, 13, 15, 16, 18, 20, 22, 24, 27, 30,
                             33, 36, 39, 43, 47, 51, 56, 62, 68, 75, 82, 91};

std::vector<int> seriesNamed(std::string_view name) {
  const auto thinned = [](std::span<const int> all, size_t count) {
    std::vector<int> some(count);
    for (size_t i = 0; i < count; ++i) some[i] = all[i * all.size() / count];
    return some;
  };
  if (name == "POWERSOF2") return {};
  if (name == "1-2-5") return {10, 20, 50};
  if (name == "R5") return {10, 16, 25, 40, 63};
  if (name == "R40") return {kR40.begin(), kR40.end()};
  if (name == "R80") return {kR80.begin(), kR80.end()};
  if (!isListed(name, "R10 R20 E6 E12 E24 E48 E96 E192"))
    throw wrongValue("granularity", "R5, R10, R20, R40, R80, 1-2-5, E6, E12, E24, E48, E96, E192 or POWERSOF2", name);
  const size_t count = std::stoul(std::string(name.substr(1)));
  if (name[0] == 'R') return thinned(kR20, count);
  if (count <= kE24.size()) return thinned(kE24, count);
  std::vector<int> e192(192);
  for (size_t i = 0; i < e192.size(); ++i)
    e192[i] = static_cast<int>(std::lround(100 * std::pow(10, static_cast<double>(i) / 192)));
  e192[185] = 920;
  return thinned(e192, count);
}

class EvenBuckets {
 public:
  EvenBuckets(int64_t count, std::optional<Granularity> granularity)
      : count_(count), granularity_(std::move(granularity)) {}

  Value operator()(const Partition& rows, size_t row, Arena& arena) {
    if (row == 0) number_ = 0;
    if (row == 0 || row == end_) start(rows, row);
    return deepCopy(bucket_, arena);
  }

 private:
  /// The first row from `from` on whose value is not `isInside`.
  template <class IsInside>
  static size_t endOf(const Partition& rows, size_t from, const IsInside& isInside) {
    for (size_t to = rows.size; from < to;) {
      const size_t middle = from + (to - from) / 2;
      isInside(rows.order[middle]) ? from = middle + 1 : to = middle;
    }
    return from;
  }

  void start(const Partition& rows, size_t first) {
    const auto size =
        static_cast<size_t>(std::max(1.0, std::round(static_cast<double>(rows.size) / static_cast<double>(count_))));
    end_ = ++number_ == count_ ? rows.size : std::min(first + size, rows.size);
    OwnedValue least = rows.order[first];
    OwnedValue most = rows.order[end_ - 1];
    end_ = endOf(rows, end_, [&](Value value) { return value == most; });
    if (!granularity_) {
      if (end_ != rows.size) most = rows.order[end_];
    } else {
      for (const Value value : {rows.order[0], rows.order[rows.size - 1]}) {
        if (!value.isNumber() || value < 0) throw wrongOperand("a number from 0 up, for the granularity", value);
      }
      least = first == 0 ? granularity_->beyond(least, false) : OwnedValue(bucket_["max"]);
      most = granularity_->beyond(most, true);
      end_ = endOf(rows, end_, [&](Value value) { return value < most; });
      if (most == 0 && end_ != rows.size) most = granularity_->beyond(rows.order[end_], false);
    }
    bucket_ = object({{"min", least}, {"max", most}});
  }

  int64_t count_;
  std::optional<Granularity> granularity_;
  int64_t number_ = 0;
  size_t end_ = 0;
  OwnedValue bucket_;
};

}  // namespace

Granularity::Granularity(std::string_view name) : series_(seriesNamed(name)) {}

OwnedValue Granularity::at(int64_t index, Value like) const {
  if (series_.empty()) {
    Arena arena;
    const OwnedValue two = like.type() == Type::Decimal ? OwnedValue(Decimal::parse("2")->toValue()) : OwnedValue(2);
    return powerAsMongo(std::array<Value, 2>{two, index}, arena);
  }
  const int64_t size = std::ssize(series_);
  const int64_t place = (index % size + size) % size;
  const int64_t decade = (index - place) / size;
  const int digits = series_[static_cast<size_t>(place)];
  if (like.type() == Type::Decimal) return Decimal::parse(concat(digits, 'e', decade))->toValue();
  // Step by step, so that it rounds as in MongoDB.
  double factor = 1;
  for (int64_t step = 0; step < std::abs(decade); ++step) factor = decade < 0 ? factor / 10 : factor * 10;
  return digits * factor;
}

OwnedValue Granularity::beyond(Value number, bool upwards) const {
  const double size = number.asDouble();
  if (size == 0 || std::isinf(size)) return number;
  auto index = static_cast<int64_t>(series_.empty() ? std::log2(size)
                                                    : (std::log10(size) - std::log10(series_[0])) *
                                                          static_cast<double>(series_.size()));
  const auto isBeyond = [&](int64_t other) {
    return upwards ? at(other, number) > number : at(other, number) < number;
  };
  const int step = upwards ? 1 : -1;
  while (!isBeyond(index)) index += step;
  while (isBeyond(index - step)) index -= step;
  return at(index, number);
}

MakeWindowFunction evenBuckets(int64_t count, std::optional<Granularity> granularity) {
  return copiesOf(EvenBuckets(count, std::move(granularity)));
}

}  // namespace mapfold::pipeline
