#include "value/key.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "value/number/decimal.hpp"
#include "value/number/numeral.hpp"
#include "value/strictness.hpp"
#include "value/values.hpp"

// A key is a tag (the type's rank plus one), then:
//   number     the greatest double that is not above it; 0 if that is exact, or else 1 and its decimal digits
//   text       its bytes, with 0 as 1 1 and 1 as 1 2; then 0
//   object     for each field the tag, the name as text, the content; then 0
//   array      the elements' keys; then 0
//   date       its milliseconds; in a sort's key, then its nanoseconds
namespace mapfold {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr int kDigitBits = 113;

enum class Dates { Millis, Nanos };

void appendText(Buffer& out, std::string_view text) {
  if (key_detail::writePlainText(out.room(text.size() + 1), text)) return out.grow(text.size() + 1);
  char* at = out.room(2 * text.size() + 1);
  for (const char c : text) {
    const bool escape = static_cast<uint8_t>(c) < 2;
    if (escape) *at++ = 1;
    *at++ = escape ? static_cast<char>(c + 1) : c;
  }
  *at++ = 0;
  out.endAt(at);
}

std::string_view readText(ByteReader& in, Arena& arena) {
  const std::string_view raw = in.untilNul();
  if (raw.find('\1') == std::string_view::npos) return raw;
  char* text = arena.allocate(raw.size());
  size_t size = 0;
  for (size_t i = 0; i < raw.size(); ++i) {
    text[size++] = raw[i] == 1 && i + 1 < raw.size() ? static_cast<char>(raw[++i] - 1) : raw[i];
  }
  return {text, size};
}

void appendFloor(Buffer& out, double floor, bool exact) {
  out.appendBigEndian(std::isnan(floor) ? 0 : key_detail::orderedBits(floor == 0 ? 0.0 : floor));
  out.push(exact ? 0 : 1);
}

/// For a number that lies between two doubles, and so is not zero.
void appendBetween(Buffer& out, double nearest, bool belowNearest, const Decimal& number) {
  appendFloor(out, belowNearest ? std::nextafter(nearest, -HUGE_VAL) : nearest, false);
  const int digits = number.digitCount();
  Uint128 size = static_cast<Uint128>(number.exponent + digits - Decimal::kMinExponent) << kDigitBits |
                 number.coefficient * powerOfTen(Decimal::kDigits - digits);
  if (number.negative) size = ~size;
  out.appendBigEndian(static_cast<uint64_t>(size >> 64));
  out.appendBigEndian(static_cast<uint64_t>(size));
}

/// How `readKey` spells a decimal that no double and no long equals.
Decimal plainDecimal(const Decimal& number) {
  Decimal plain = number.reduced();
  if (plain.exponent > 0 && plain.exponent + plain.digitCount() <= Decimal::kDigits) {
    plain.coefficient *= powerOfTen(std::exchange(plain.exponent, 0));
  }
  return plain;
}

bool appendNumber(Buffer& out, Value number) {
  if (number.type() == Type::Double) {
    if (isPossibleVersion(number)) [[unlikely]]
      refuseVersionAsKey();
    appendFloor(out, number.asDouble(), true);
    return !exactInt(number);
  }
  if (number.isInteger()) {
    const auto nearest = static_cast<double>(number.bits());
    const Int128 excess = std::abs(nearest) < 0x1p53 ? 0 : number.bits() - static_cast<Int128>(nearest);
    if (excess == 0) {
      appendFloor(out, nearest, true);
    } else {
      appendBetween(out, nearest, excess < 0, Decimal::of(number));
    }
    return number.type() == Type::Int32 || number.isPlainLong();
  }
  const Decimal decimal = Decimal::of(number);
  const double nearest = decimal.toDouble();
  const int side = compare(number, nearest);
  if (side == 0) {
    appendFloor(out, nearest, true);
    return false;
  }
  appendBetween(out, nearest, side < 0, decimal);
  return !decimal.toInt() && plainDecimal(decimal).exponent == decimal.exponent;
}

Value readNumber(ByteReader& in, Arena& arena) {
  const uint64_t bits = in.bigEndian();
  const double floor =
      bits == 0 ? std::nan("") : std::bit_cast<double>((bits & kSignBit) != 0 ? bits ^ kSignBit : ~bits);
  if (in.raw<uint8_t>() == 0) {
    const auto whole = exactInt(floor);
    return whole ? Value(*whole) : Value(floor);
  }
  Uint128 size = Uint128{in.bigEndian()} << 64;
  size |= in.bigEndian();
  if (floor < 0) size = ~size;
  const Decimal number =
      plainDecimal({.negative = floor < 0,
                    .exponent = static_cast<int>(size >> kDigitBits) + Decimal::kMinExponent - Decimal::kDigits,
                    .coefficient = size & ((Uint128{1} << kDigitBits) - 1)});
  const auto whole = number.toInt();
  return whole ? Value(*whole) : number.toValue(arena);
}

template <Dates kDates>
bool appendContent(Buffer& out, Value value) {
  if (value.isNumber()) return appendNumber(out, value);
  bool plain = true;
  switch (value.type()) {
    case Type::Object:
      for (const Field& field : value.fields()) {
        out.push(key_detail::tagOf(field.value.type()));
        appendText(out, field.name);
        plain = appendContent<kDates>(out, field.value) && plain;
      }
      out.push(0);
      break;
    case Type::Array:
      for (const Value element : value.elements()) {
        if (kDates == Dates::Nanos && key_detail::mayHoldDate(element)) {
          key_detail::appendWithNanos(out, element);
        } else {
          plain = appendKey(out, element) && plain;
        }
      }
      out.push(0);
      break;
    case Type::Binary:
      out.appendBigEndian(value.size() << 8 | value.binarySubtype());
      [[fallthrough]];
    case Type::ObjectId:
      out.append(value.bytes());
      break;
    case Type::Bool:
      out.push(static_cast<char>(value.bits()));
      break;
    case Type::Date:
      out.appendBigEndian(static_cast<uint64_t>(kDates == Dates::Nanos ? value.bits() : wholeMillis(value, "a key")) ^
                          kSignBit);
      if (kDates == Dates::Nanos) out.appendRaw(__builtin_bswap32(value.dateNanos()));
      break;
    case Type::Timestamp:
      out.appendBigEndian(static_cast<uint64_t>(value.bits()));
      break;
    default:
      if (holdsBytes(value.type())) appendText(out, value.bytes());
  }
  return plain;
}

/// The count is not known ahead, so the items move to a larger place whenever it doubles.
template <class Item, class Read>
std::span<const Item> readItems(ByteReader& in, Arena& arena, const Read& read) {
  std::span<Item> room;
  size_t count = 0;
  for (uint8_t tag = 0; (tag = in.raw<uint8_t>()) != 0;) {
    if (count == room.size()) {
      const std::span<Item> larger = arena.allocateArray<Item>(std::max<size_t>(4, 2 * count));
      std::ranges::copy(room, larger.begin());
      room = larger;
    }
    room[count++] = read(tag);
  }
  return room.first(count);
}

template <Dates kDates>
Value readContent(uint8_t tag, ByteReader& in, Arena& arena) {
  const auto type = static_cast<Type>(tag - 1);
  if (type > Type::MaxKey || typeRank(type) != tag - 1) ByteReader::fail();
  switch (type) {
    case Type::Int32:
      return readNumber(in, arena);
    case Type::Object:
      return Value::objectOf(readItems<Field>(in, arena, [&](uint8_t inner) {
        return Field{readText(in, arena), readContent<kDates>(inner, in, arena)};
      }));
    case Type::Array:
      return Value::arrayOf(
          readItems<Value>(in, arena, [&](uint8_t inner) { return readContent<kDates>(inner, in, arena); }));
    case Type::Binary: {
      const uint64_t header = in.bigEndian();
      return Value::fromBytes(type, in.take(header >> 8), static_cast<uint8_t>(header));
    }
    case Type::ObjectId:
      return Value::fromBytes(type, in.take(12));
    case Type::Bool:
      return in.raw<uint8_t>() != 0;
    case Type::Date: {
      const auto millis = static_cast<int64_t>(in.bigEndian() ^ kSignBit);
      return Value::date(millis, kDates == Dates::Nanos ? __builtin_bswap32(in.raw<uint32_t>()) : 0);
    }
    case Type::Timestamp:
      return Value::fromBits(type, static_cast<int64_t>(in.bigEndian()));
    default:
      return holdsBytes(type) ? Value::fromBytes(type, readText(in, arena)) : Value::fromBits(type);
  }
}

}  // namespace

bool key_detail::append(Buffer& out, std::string_view between, Value value) {
  // Times and ids are often longs, and nearly always equal a double. Then their key is made as that of an int is.
  if (value.type() == Type::Int64 && between.empty() && static_cast<uint64_t>(value.bits()) >> 53 == 0) {
    out.endAt(writeQuickly(out.room(kQuickBytes), {}, Value::fromBits(Type::Int32, value.bits())));
    return value.isPlainLong();
  }
  out.push(tagOf(value.type()));
  out.append(between);
  return appendContent<Dates::Millis>(out, value);
}

void key_detail::appendWithNanos(Buffer& out, Value value) {
  out.push(tagOf(value.type()));
  appendContent<Dates::Nanos>(out, value);
}

ObjectKey::ObjectKey(std::vector<std::string> names) : names_(std::move(names)) {
  for (const std::string& name : names_) {
    appendText(encoded_.emplace_back(), name);
    quickBytes_ += encoded_.back().size() + key_detail::kQuickBytes;
  }
}

void invertKey(Buffer& out, size_t start) {
  for (char& byte : std::span(out.data(), out.size()).subspan(start)) byte = static_cast<char>(~byte);
}

Value readKey(ByteReader& in, Arena& arena) { return readContent<Dates::Millis>(in.raw<uint8_t>(), in, arena); }

Value readSortKey(ByteReader& in, Arena& arena) { return readContent<Dates::Nanos>(in.raw<uint8_t>(), in, arena); }

}  // namespace mapfold
