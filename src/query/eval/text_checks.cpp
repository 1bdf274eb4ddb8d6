#include "query/eval/text_checks.hpp"

#include <algorithm>

#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "input/csv/column_type.hpp"
#include "query/eval/spelt_advice.hpp"
#include "value/firm_error.hpp"
#include "value/strictness.hpp"
#include "value/time/date_text.hpp"
#include "value/time/dates.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

constexpr std::string_view kMidnight = "0000-00-00T00:00:00";

bool hasSeconds(std::string_view time) { return time.size() >= kMidnight.size() && time[13] == ':' && time[16] == ':'; }

/// What follows the seconds and their fraction, with "Z" for "+00:00".
std::string_view offsetText(std::string_view time) {
  if (time.back() == 'Z') return "Z";
  size_t end = kMidnight.size();
  while (end < time.size() && (time[end] == '.' || isDigit(time[end]))) ++end;
  return time.substr(end) == "+00:00" ? "Z" : time.substr(end);
}

[[noreturn]] void refuseSlip(const std::string& cause) {
  throw FirmError(typeError(printable(concat(cause, ". ", option("Options::lenient"), " allows it"))));
}

}  // namespace

bool compareOtherwise(Value left, Value right, unsigned accepted) {
  if (!maySpell(left.bytes()) || !maySpell(right.bytes()) || haveSortableLayout(left.bytes(), right.bytes()) ||
      !Strictness::current().on) {
    return false;
  }
  const bool asText = accepts(accepted, left.bytes().compare(right.bytes()));
  const Spelt first(left);
  const Spelt second(right);
  for (size_t i = 0; i < Spelt::kReadings; ++i) {
    const bool areAlike = first[i].exists() && typeRank(first[i].type()) == typeRank(second[i].type());
    if (areAlike && accepts(accepted, compare(first[i], second[i])) != asText) return true;
  }
  return false;
}

std::string explainComparison(Value left, Value right) {
  return concat("as text, ", left.toString(), left < right ? " comes before " : " comes after ", right.toString(),
                ", but these are ");
}

void checkComparison(Value left, Value right, unsigned accepted, Policy language) {
  if (!compareOtherwise(left, right, accepted)) return;
  refuseSlip(concat(explainComparison(left, right), explainSpelt(clearerOf(left, right), language), ", on both sides"));
}

TextBound::TextBound(std::string_view bound) : spells_(Spelt(bound).exists()) {
  const auto day = spells_ && bound.size() >= 10 && bound[4] == '-' ? parseIsoDate(bound.substr(0, 10)) : std::nullopt;
  if (!day || bound[0] == '0' || bound[0] == '9') return;
  isIso_ = true;
  firstNear_ = dayOf(formatIsoDate(*day - 2 * kMillisPerDay));
  lastNear_ = dayOf(formatIsoDate(*day + 2 * kMillisPerDay));
  hasTimeOfDay_ = bound.size() > 10;
  if (hasSeconds(bound)) offset_ = offsetText(bound);
  const bool isStartOfClock = bound.size() == 10 || (bound.size() == 16 && bound[13] == ':');
  if (!isStartOfClock && !(hasSeconds(bound) && (offset_.size() <= 1 || parseOffset(offset_)))) return;
  clock_ = concat(bound.substr(0, kMidnight.size()), kMidnight.substr(std::min(bound.size(), kMidnight.size())));
}

/// Times with one offset that differ within their whole seconds are in order as text.
bool TextBound::isOnSameClock(std::string_view text) const {
  if (clock_.empty() || !hasSeconds(text) || (hasTimeOfDay_ && text[10] != clock_[10])) return false;
  const bool sameSecond = loadBytes<uint64_t>(text.data() + 11) == loadBytes<uint64_t>(clock_.data() + 11);
  if (sameSecond && dayOf(text) == dayOf(clock_)) return false;
  const std::string_view offset = offsetText(text);
  if (offset.size() + offset_.size() != 1) return offset == offset_;
  return (offset.starts_with('Z') || offset_.starts_with('Z')) && Strictness::current().zone.isUtc();
}

bool spellsTypeOf(Value text, Value other) {
  if (other.type() == Type::Bool) return spellsBoolean(text.bytes()) && Strictness::current().on;
  if ((!other.isNumber() && other.type() != Type::Date) || !maySpell(text.bytes()) || !Strictness::current().on)
    return false;
  const Spelt spelt(text);
  return spelt.exists() && spelt.isNumber() == other.isNumber();
}

void checkUnlikeTypes(Value left, Value right) {
  if (right.isString()) std::swap(left, right);
  if (!left.isString() || !spellsTypeOf(left, right)) return;
  refuseSlip(concat("it would compare ", describe(left), " with ", describe(right),
                    " by their types alone, but there are ", explainSpelt(left, Policy::Mongo)));
}

void checkSkippedTerm(Value value) {
  if (value.isString() && spellsTypeOf(value, 0)) {
    refuseSlip(concat("it would pass over ", describe(value), ", but there are ", explainSpelt(value, Policy::Mongo)));
  }
  if (value.isArray() && Strictness::current().on && std::ranges::any_of(value.elements(), &Value::isNumber)) {
    refuseSlip(concat("it would pass over ", describe(value),
                      ": $unwind the array first or, for a sum, add it up as in {$sum: {$sum: \"$items.qty\"}}"));
  }
}

void checkSorted(std::span<const Value> values, bool descending) {
  if (!Strictness::current().on) return;
  SpeltTally tally;
  std::array<std::pair<Value, Value>, Spelt::kReadings> faults;
  Value last;
  for (const Value value : values) {
    const Spelt spelt(value);
    if (value.isString()) spelt.exists() ? tally.add(spelt) : tally.addWord(value.bytes());
    if (!spelt.exists()) continue;
    const Spelt::Readings wrong = descending ? readingsWithGreater(value, last) : readingsWithGreater(last, value);
    for (size_t i = 0; i < faults.size(); ++i) faults[i] = (wrong >> i & 1) != 0 ? std::pair(last, value) : faults[i];
    last = value;
  }
  for (size_t i = 0; i < faults.size(); ++i) {
    const auto [first, second] = faults[i];
    if (!first.exists() || (tally.readings() >> i & 1) == 0) continue;
    refuseSlip(concat("it would put ", first.toString(), " before ", second.toString(), ", as these are ",
                      explainSpelt(first.isString() ? first : second, Policy::Mongo)));
  }
}

void checkTextAsTruth(Value text, Policy language) {
  if (!spellsTypeOf(text, false)) return;
  refuseSlip(concat(describe(text), " would count as true. If such text means true or false, write ",
                    language == Policy::Strict ? R"(lower(...) == "true", and otherwise ... != null)"
                                               : R"({$eq: [{$toLower: ...}, "true"]})"));
}

}  // namespace mapfold
