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

void cutEvenly(int64_t count, const std::optional<Granularity>& granularity, uint64_t documents, Spool::Cursor& counts,
               const Bucketing::Add& add) {
  const auto size =
      static_cast<uint64_t>(std::max(1.0, std::round(static_cast<double>(documents) / static_cast<double>(count))));
  // The next key, which is missing at the end, and the number of documents up to its last.
  Value key;
  uint64_t reached = 0;
  const auto advance = [&] {
    const Value counted = counts.next();
    key = counted["_id"];
    if (!key.exists()) return;
    reached += static_cast<uint64_t>(counted["value"].bits());
    if (granularity && (!key.isNumber() || key < 0)) throw wrongOperand("a number from 0 up, for the granularity", key);
  };
  advance();
  OwnedValue most;
  for (uint64_t number = 1, before = 0; key.exists(); ++number) {
    const OwnedValue first = key;
    const OwnedValue least = !granularity ? first : number == 1 ? granularity->beyond(first, false) : most;
    const uint64_t end = number == static_cast<uint64_t>(count) ? documents : std::min(before + size, documents);
    while (reached < end) advance();
    most = granularity ? granularity->beyond(key, true) : OwnedValue(key);
    do {
      before = reached;
      advance();
    } while (granularity && key.exists() && key < most);
    if (key.exists() && !granularity) most = key;
    if (key.exists() && granularity && most == 0) most = granularity->beyond(key, false);
    add(first, view(object({{"min", least}, {"max", most}})));
  }
}

}  // namespace mapfold::pipeline
