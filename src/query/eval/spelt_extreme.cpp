#include "query/eval/spelt_extreme.hpp"

#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "query/eval/spelt_advice.hpp"
#include "value/cells.hpp"
#include "value/strictness.hpp"
#include "value/values.hpp"

namespace mapfold {

SpeltExtreme& SpeltExtreme::operator=(SpeltExtreme other) noexcept {
  tally_ = other.tally_;
  bests_.swap(other.bests_);
  return *this;
}

/// Most numbers in text are a few digits, and neither the best nor the example.
inline bool SpeltExtreme::isIdleInteger(std::string_view text, int sign) const {
  constexpr size_t kMostDigits = 18;
  if (bests_ == nullptr || !bests_->values[0].isInteger() || !bests_->example.exists() || text.size() > kMostDigits)
    return false;
  int64_t number = 0;
  for (const char digit : text) {
    if (!isDigit(digit)) return false;
    number = 10 * number + (digit - '0');
  }
  const int64_t best = bests_->values[0].bits();
  return (sign > 0 ? number <= best : number >= best) && !isBefore(text, bests_->example.bytes());
}

void SpeltExtreme::add(Value value, Value best, int sign) {
  if (!best.isString() || !value.isString()) return addAny(value, best, sign);
  if (!value.bytes().empty() && isIdleInteger(value.bytes(), sign)) return void(++tally_.lead);
  maySpell(value.bytes()) ? addAny(value, best, sign) : tally_.addWord(value.bytes());
}

[[gnu::noinline]] void SpeltExtreme::addAny(Value value, Value best, int sign) {
  if (!Strictness::current().on) return;
  if (!best.isString()) rank(best, sign);
  if (!value.isString()) return rank(value, sign);
  const bool losesEitherWay = best.isString() && bests_ != nullptr && haveSortableLayout(best.bytes(), value.bytes()) &&
                              (sign > 0 ? value.bytes() <= best.bytes() : value.bytes() >= best.bytes());
  if (losesEitherWay) return void(++tally_.lead);
  const Spelt spelt(value);
  if (!spelt.exists()) return tally_.addWord(value.bytes());
  tally_.add(spelt);
  keep(spelt, sign);
  keepExample(value);
}

void SpeltExtreme::rank(Value value, int sign) {
  if (value.isNumber() || value.type() == Type::Date) keep(Spelt(value), sign);
}

void SpeltExtreme::keep(const Spelt& spelt, int sign) {
  if (spelt.isNumber()) return keep(0, spelt[0], sign);
  for (size_t reading = 0; reading < Spelt::kReadings; ++reading) keep(1 + reading, spelt[reading], sign);
}

void SpeltExtreme::keep(size_t index, Value value, int sign) {
  if (!value.exists()) return;
  if (bests_ == nullptr) bests_ = std::make_unique<Bests>();
  Value& best = bests_->values[index];
  if (!best.exists() || (sign > 0 ? value > best : value < best)) best = value;
}

void SpeltExtreme::keepExample(Value text) {
  if (text.exists() && (!bests_->example.exists() || text.bytes() < bests_->example.bytes())) bests_->example = text;
}

void SpeltExtreme::merge(const SpeltExtreme& other, int sign) {
  tally_.merge(other.tally_);
  if (other.bests_ == nullptr) return;
  for (size_t index = 0; index < other.bests_->values.size(); ++index) keep(index, other.bests_->values[index], sign);
  keepExample(other.bests_->example);
}

void SpeltExtreme::check(Value winner, int sign, Policy language) const {
  if (bests_ == nullptr || !bests_->example.exists() || !Strictness::current().on) return;
  const Spelt spelt(winner);
  for (size_t reading = 0; reading < Spelt::kReadings; ++reading) {
    const Value right = bests_->values[spelt.isNumber() ? 0 : 1 + reading];
    if (((tally_.readings() & spelt.fits()) >> reading & 1) == 0 || !right.exists() ||
        sign * compare(right, spelt[reading]) <= 0)
      continue;
    throw typeError(printable(concat("as text the answer is ", shortened(winner.toString()), ", not ",
                                     cellText(right, Strictness::current().zone), ", as these are ",
                                     explainSpelt(winner.isString() ? winner : bests_->example, language), ". ",
                                     option("Options::lenient"), " compares them as text")));
  }
}

OwnedValue SpeltExtreme::save() const {
  if (bests_ == nullptr) return tally_.lead;
  const auto& [number, time, dayFirst] = bests_->values;
  return array({tally_.lead, tally_.fits, bests_->example, number, time, dayFirst});
}

void SpeltExtreme::load(Value saved) {
  if (!saved.isArray()) return void(tally_.lead = saved.asInt());
  tally_ = {saved[0].asInt(), static_cast<Spelt::Readings>(saved[1].asInt())};
  bests_ = std::make_unique<Bests>(Bests{{saved[3], saved[4], saved[5]}, saved[2]});
}

}  // namespace mapfold
