#include "api/arrow/shape.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "value/number/decimal.hpp"
#include "value/packed_parts.hpp"
#include "value/path_names.hpp"
#include "value/values.hpp"

namespace mapfold::arrow {
namespace {

/// More means that the field names are data.
constexpr size_t kMostFields = 16'384;

uint64_t magnitudeOf(int64_t number) {
  return number < 0 ? 0 - static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
}

[[gnu::noinline]] std::string exampleOf(Value value, uint64_t number) {
  return concat(describe(value), " in document ", number);
}

}  // namespace

/// The way to a field, for errors.
struct Shape::Trail {
  std::string pathTo(size_t steps) const {
    std::string path;
    for (const std::string& name : std::span(names).first(steps)) appendPathStep(path, name);
    return steps == 0 ? "this" : path;
  }

  /// The remedy passes the field, or the array that it is in, through `call`.
  [[noreturn]] void refuse(std::string_view fault, std::string_view call = "text") const {
    const size_t steps = std::min(stepsToArray, names.size());
    std::string select = concat(stepsToArray == kNone ? call : "text", '(', pathTo(steps), ')');
    for (size_t step = steps; step-- > 0;) {
      std::string name;
      appendPathStep(name, names[step]);
      select = concat("{...", pathTo(step), ", ", name, ": ", select, '}');
    }
    throw Error(
        printable(concat("no Arrow type holds ", stepsToArray == names.size() ? "the elements of " : "",
                         pathTo(names.size()), ", which has ", fault, ": convert it in a further step, as with ",
                         option("Options::select", concat('\'', select, '\'')))));
  }

  std::vector<std::string> names;
  size_t stepsToArray = kNone;
};

size_t Shape::findPlace(std::string_view name) const {
  const auto found = places_.find(name);
  return found != places_.end() ? found->second : fields_.size();
}

[[gnu::noinline]] void Shape::noteFirst(Kind kind, Value value, uint64_t number) {
  kinds_ |= 1U << static_cast<int>(kind);
  examples_[kind] = exampleOf(value, number);
}

[[gnu::always_inline]] inline Shape* Shape::field(std::string_view name, size_t guess) {
  const size_t place = placeOf(name, guess);
  if (place == fields_.size()) [[unlikely]] {
    if (place == kMostFields) return hasTooManyFields_ = true, nullptr;
    places_.emplace(name, place);
    fields_.emplace_back().name_ = KnownText(name);
  }
  return &fields_[place];
}

[[gnu::always_inline]] inline void Shape::addInline(Value value, uint64_t number) {
  ++count_;
  if (value.isString()) {
    note(Kind::Text, value, number);
    textBytes_ += value.bytes().size();
  } else if (value.isInteger()) {
    note(Kind::Integer, value, number);
    const uint64_t size = magnitudeOf(value.bits());
    largest_ = std::max(largest_, size);
    if (size >> 53 != 0 && wideExample_.empty() && static_cast<uint64_t>(static_cast<double>(size)) != size)
      wideExample_ = exampleOf(value, number);
  } else if (value.isObject()) {
    note(Kind::Struct, value, number);
    size_t guess = 0;
    for (const Field& each : value.fields()) {
      if (Shape* shape = field(each.name, guess++)) shape->add(each.value, number);
    }
  } else if (value.type() == Type::Double) {
    note(Kind::Double, value, number);
  } else if (!value.isNull()) {
    addOther(value, number);
  }
}

void Shape::add(Value value, uint64_t number) { addInline(value, number); }

void Shape::addPacked(ByteReader& packed, Arena& arena, uint64_t number) {
  ByteReader in = packed;
  // The first object is built, as an example.
  const auto count = has(Kind::Struct) ? unpackObjectHead(in) : std::nullopt;
  if (!count) return add(unpack(packed, arena), number);
  ++count_;
  for (size_t guess = 0; guess < *count; ++guess) {
    Shape* shape = field(unpackText(in), guess);
    if (shape != nullptr && shape->has(Kind::Struct)) {
      readApart(in, [&](ByteReader& inner) { shape->addPacked(inner, arena, number); });
    } else if (const Value value = unpackInline(in, arena); shape != nullptr) {
      shape->addInline(value, number);
    }
  }
  packed = in;
}

void Shape::addOther(Value value, uint64_t number) {
  Kind kind = Kind::Other;
  if (value.isArray()) {
    kind = Kind::List;
    elements_.resize(1);
    for (const Value element : value.elements()) elements_[0].add(element, number);
  } else if (value.type() == Type::Bool) {
    kind = Kind::Bool;
  } else if (value.type() == Type::Date) {
    kind = Kind::Date;
    largest_ = std::max(largest_, magnitudeOf(value.bits()));
    scale_ = std::max(scale_, value.dateNanos() == 0 ? 0 : value.dateNanos() % 1000 == 0 ? 3 : 6);
  } else if (value.type() == Type::Decimal && isFinite(value)) {
    kind = Kind::Decimal;
    const Decimal decimal = Decimal::of(value);
    if (decimal.coefficient != 0) wholeDigits_ = std::max(wholeDigits_, decimal.digitCount() + decimal.exponent);
    scale_ = std::max(scale_, -decimal.exponent);
  } else if (value.type() == Type::Binary) {
    if (value.binarySubtype() == 0) kind = Kind::Binary;
    if (value.binarySubtype() == 4 && value.size() == 16) kind = Kind::Uuid;
  }
  note(kind, value, number);
}

void Shape::merge(const Shape& later) {
  kinds_ |= later.kinds_;
  examples_.insert(later.examples_.begin(), later.examples_.end());
  if (wideExample_.empty()) wideExample_ = later.wideExample_;
  count_ += later.count_;
  textBytes_ += later.textBytes_;
  largest_ = std::max(largest_, later.largest_);
  wholeDigits_ = std::max(wholeDigits_, later.wholeDigits_);
  scale_ = std::max(scale_, later.scale_);
  hasTooManyFields_ = hasTooManyFields_ || later.hasTooManyFields_;
  for (const Shape& each : later.fields_) {
    if (Shape* shape = field(each.name(), 0)) shape->merge(each);
  }
  if (later.elements_.empty()) return;
  elements_.resize(1);
  elements_[0].merge(later.elements_[0]);
}

void Shape::settle(uint64_t documents) {
  settle(documents, {});
  if (kind_ == Kind::Struct) return;
  Shape table;
  table.kind_ = Kind::Struct;
  table.wraps_ = documents != 0;
  name_ = KnownText("this");
  if (table.wraps_) *table.field(name_.text(), 0) = std::move(*this);
  *this = std::move(table);
}

void Shape::chooseKind(const Trail& trail) {
  const auto both = [](const std::string& first, const std::string& second) { return concat(first, " and ", second); };
  if (has(Kind::Other)) trail.refuse(examples_[Kind::Other]);
  if (examples_.empty()) return;
  const auto& [least, leastExample] = *examples_.begin();
  kind_ = examples_.rbegin()->first;
  if (least != kind_ && (least < Kind::Integer || kind_ > Kind::Decimal))
    trail.refuse(both(leastExample, examples_[kind_]));
  if (has(Kind::Double) && (has(Kind::Decimal) || !wideExample_.empty())) {
    trail.refuse(both(examples_[Kind::Double], has(Kind::Decimal) ? examples_[Kind::Decimal] : wideExample_),
                 "decimal");
  }
  const int digits = std::max(wholeDigits_, largest_ != 0 ? Decimal{.coefficient = largest_}.digitCount() : 0) + scale_;
  if (kind_ == Kind::Decimal && digits > kDecimalDigits)
    trail.refuse(concat("decimals that together need ", digits, " digits, where Arrow has ", kDecimalDigits));
  if (kind_ == Kind::Date && scale_ != 0 && largest_ >= INT64_MAX / powerOfTen(scale_))
    trail.refuse("dates that are too far from 1970 for the parts of a millisecond that some have");
}

void Shape::settle(uint64_t slots, const Trail& trail) {
  // Every struct takes room in every field, so a few names for each of many documents could fill any memory.
  constexpr uint64_t kFewSlots = 1 << 26;
  constexpr uint64_t kMostSlotsPerValue = 100;
  chooseKind(trail);
  uint64_t values = 0;
  for (const Shape& each : fields_) values += each.count_;
  if (hasTooManyFields_ || slots * fields_.size() > std::max(kFewSlots, kMostSlotsPerValue * values))
    trail.refuse(concat(hasTooManyFields_ ? "more than " : "", fields_.size(), " names, as if they were data"));
  for (Shape& each : fields_) {
    if (each.name().find('\0') != kNone) trail.refuse("a name with a NUL in it");
    Trail inner = trail;
    inner.names.emplace_back(each.name());
    each.settle(slots, inner);
  }
  for (Shape& each : elements_) {
    each.name_ = KnownText("item");
    each.settle(each.count_, {trail.names, std::min(trail.stepsToArray, trail.names.size())});
  }
}

}  // namespace mapfold::arrow
