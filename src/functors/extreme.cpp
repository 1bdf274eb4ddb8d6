#include "functors/extreme.hpp"

#include <array>

#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "query/eval/spelt_extreme.hpp"
#include "value/failure.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

constexpr size_t kShownBytes = 100;

/// NaN always wins, as it does in a sum. Equal values such as 1 and 1.0 are ranked by their spelling, so that the
/// winner does not depend on their order.
bool beats(Value challenger, Value best, int sign) {
  if (!challenger.exists() || !best.exists()) return challenger.exists();
  if (isNaN(challenger) != isNaN(best)) return isNaN(challenger);
  if (const int order = compare(challenger, best); order != 0) return (order > 0) == (sign > 0);
  return speltBefore(challenger, best);
}

void keepBest(OwnedValue& best, Value challenger, int sign) {
  if (beats(challenger, best, sign)) best = challenger;
}

}  // namespace

struct Extreme::Others {
  OwnedValue decimal;
  /// The best of the values that are no numbers, and the first of them with its place.
  OwnedValue best;
  OwnedValue first;
  OwnedValue firstPlace;
  Position firstPosition;
  /// If those have several types: the one at the other end of BSON order.
  OwnedValue worst;
  SpeltExtreme spelt;
  /// Kept up to date, as the engine asks for it with every value.
  size_t bytes = sizeof(Others);

  std::array<OwnedValue*, 5> parts() { return {&decimal, &best, &first, &firstPlace, &worst}; }
  void measure() {
    bytes = sizeof(Others) + 16 + spelt.heapBytes();
    for (const OwnedValue* part : parts()) bytes += part->heapBytes();
  }
  bool precedes(Position position) const { return first.exists() && firstPosition <= position; }

  void rank(Value value, int sign) {
    if (best.exists() && value.exists() && value.type() != best.type()) {
      keepBest(worst, best, -sign);
      keepBest(worst, value, -sign);
    }
    keepBest(best, value, sign);
  }
  [[gnu::noinline]] void add(Value value, const Origin& origin, int sign) {
    if (!precedes(origin.position)) {
      // Only a message shows it, so a large text is not kept twice.
      first = value.isString() ? OwnedValue(shortened(value.bytes(), kShownBytes)) : OwnedValue(value);
      firstPlace = origin.locator != nullptr ? origin.place().toString() + ": " : "";
      firstPosition = origin.position;
    }
    rank(value, sign);
    measure();
  }
};

Extreme::Extreme(int sign) : sign_(static_cast<int8_t>(sign)) {}

Extreme::Extreme(const Extreme& other)
    : bits_(other.bits_),
      type_(other.type_),
      plainLong_(other.plainLong_),
      sign_(other.sign_),
      others_(other.others_ ? std::make_unique<Others>(*other.others_) : nullptr) {}

Extreme::~Extreme() = default;

Extreme::Others& Extreme::others() { return *(others_ != nullptr ? others_ : others_ = std::make_unique<Others>()); }

void Extreme::addNumber(Value number) {
  if (number.type() == Type::Decimal) {
    keepBest(others().decimal, number, sign_);
    others_->measure();
  } else if (beats(number, bestBinary(), sign_)) {
    bits_ = number.bits();
    type_ = number.type();
    plainLong_ = number.isPlainLong();
  }
}

void Extreme::addAny(Value value, const Origin& origin) {
  if (value.isNull()) return;
  if (value.isNumber()) return addNumber(value);
  Others& state = others();
  if (value.isString()) state.spelt.add(value, state.best, sign_);
  const std::string_view text = value.bytes();
  const std::string_view best = state.best.bytes();
  const bool loses =
      value.isString() && state.best.isString() && !(sign_ > 0 ? isBefore(best, text) : isBefore(text, best));
  if (!loses || !state.precedes(origin.position)) state.add(value, origin, sign_);
}

void Extreme::merge(const Extreme& other) {
  addNumber(other.bestBinary());
  if (other.others_ == nullptr) return;
  const Others& theirs = *other.others_;
  Others& state = others();
  if (theirs.first.exists() && !state.precedes(theirs.firstPosition)) {
    state.first = theirs.first;
    state.firstPlace = theirs.firstPlace;
    state.firstPosition = theirs.firstPosition;
  }
  keepBest(state.decimal, theirs.decimal, sign_);
  state.rank(theirs.best, sign_);
  keepBest(state.worst, theirs.worst, -sign_);
  state.spelt.merge(theirs.spelt, sign_);
  state.measure();
}

Value Extreme::bestNumber() const {
  const Value plain = bestBinary();
  return others_ != nullptr && beats(others_->decimal, plain, sign_) ? others_->decimal : plain;
}

OwnedValue Extreme::finish() const {
  const Value number = bestNumber();
  if (others_ == nullptr || !others_->best.exists()) return number.exists() ? number : Value(nullptr);
  const Others& state = *others_;
  const std::string_view place = state.firstPlace.asString();
  const char* name = sign_ > 0 ? "max" : "min";
  try {
    if (number.exists()) throw notANumber(state.first);
    if (state.worst.exists()) {
      throw typeError(concat("it takes values of one type, but this key has ", typeName(state.best.type()), " and ",
                             typeName(state.worst.type()), ": choose one with ", option("Options::query"),
                             " and $type"));
    }
    state.spelt.check(state.best, sign_, Policy::Strict);
  } catch (const Error& error) {
    throw PlacedError(concat(place, "reduce ", name, ": ", error.what()), error.kind(), error.code());
  }
  return state.best;
}

size_t Extreme::othersBytes() const { return others_->bytes; }

OwnedValue Extreme::save() const {
  const Value plain = bestBinary();
  if (others_ == nullptr) return plain;
  std::vector<Value> saved = {plain, static_cast<int64_t>(others_->firstPosition.piece), others_->firstPosition.emit};
  for (const OwnedValue* part : others_->parts()) saved.push_back(*part);
  const OwnedValue spelt = others_->spelt.save();
  saved.push_back(spelt);
  return saved;
}

void Extreme::load(Value saved) {
  addNumber(saved.isArray() ? saved[0] : saved);
  if (!saved.isArray()) return;
  others().firstPosition = {static_cast<uint64_t>(saved[1].asInt()), static_cast<uint64_t>(saved[2].asInt())};
  size_t index = 3;
  for (OwnedValue* part : others_->parts()) *part = saved[index++];
  others_->spelt.load(saved[index]);
  others_->measure();
}

OwnedValue Extreme::resume(Value stored, Value fresh) const {
  Extreme both(sign_);
  both.add(stored, {});
  both.add(fresh, {});
  return both.finish();
}

}  // namespace mapfold
