#include "value/bson.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/simd.hpp"
#include "base/text.hpp"
#include "value/batch.hpp"
#include "value/limits.hpp"
#include "value/strictness.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

constexpr uint8_t kString = 0x02;
constexpr uint8_t kObject = 0x03;
constexpr uint8_t kArray = 0x04;
constexpr uint8_t kDbPointer = 0x0c;
constexpr uint8_t kSymbol = 0x0e;
constexpr uint8_t kCodeWithScope = 0x0f;
constexpr uint8_t kOldBinary = 2;  // repeats its length inside

/// BSON's code for each `Type`. A missing value is written as null.
constexpr std::array<uint8_t, 19> kCodes = {0xff, 0x0a, 0x06, 0x0a, 0x10, 0x12, 0x01, 0x13, 0x02, 0x03,
                                            0x04, 0x05, 0x07, 0x08, 0x09, 0x11, 0x0b, 0x0d, 0x7f};

constexpr auto kTypes = [] {
  std::array<Type, 256> types{};
  types.fill(Type::Missing);
  for (size_t type = 0; type < kCodes.size(); ++type) types[kCodes[type]] = static_cast<Type>(type);
  return types;
}();

/// The size of the types that any bytes are valid for. Zero for the others.
constexpr auto kFixedSizes = [] {
  std::array<uint8_t, 256> sizes{};
  const auto sizeOf = [&sizes](Type type) -> uint8_t& { return sizes[kCodes[static_cast<size_t>(type)]]; };
  for (const Type type : {Type::Int64, Type::Double, Type::Date, Type::Timestamp}) sizeOf(type) = 8;
  sizeOf(Type::Bool) = 1;
  sizeOf(Type::Int32) = 4;
  sizeOf(Type::ObjectId) = 12;
  sizeOf(Type::Decimal) = 16;
  return sizes;
}();

/// How many of 32 bytes at the start are ASCII, and not NUL.
[[gnu::always_inline]] inline size_t plainBytesAt(const char* at) {
  using Signed = int8_t __attribute__((vector_size(16)));
  return static_cast<size_t>(
      std::countr_one(Block::maskOf(loadBytes<Signed>(at) > 0) | Block::maskOf(loadBytes<Signed>(at + 16) > 0) << 16));
}

std::string_view checkedText(std::string_view text) {
  const bool ascii = text.size() < 32 && isAscii(text);
  if (!ascii && !isUtf8(text)) throw Error(concat("its text is not UTF-8: ", printable(shortened(text))));
  return text;
}

std::string_view withoutFinalNul(std::string_view bytes) {
  if (!bytes.ends_with('\0')) ByteReader::fail();
  return bytes.substr(0, bytes.size() - 1);
}

/// The bytes after a length that counts itself.
std::string_view readCounted(ByteReader& in) { return in.take(in.raw<uint32_t>() - sizeof(uint32_t)); }

void appendElement(Buffer& out, std::string_view name, Value value);

void appendContainer(Buffer& out, Value container) {
  const size_t start = out.size();
  out.appendRaw(uint32_t{0});
  if (container.isObject()) {
    for (const Field& field : container.fields()) appendElement(out, field.name, field.value);
  } else {
    for (size_t i = 0; i < container.size(); ++i) appendElement(out, std::to_string(i), container[i]);
  }
  out.push(0);
  storeBytes(out.data() + start, static_cast<uint32_t>(out.size() - start));
}

void appendString(Buffer& out, std::string_view text) {
  out.appendRaw(static_cast<uint32_t>(text.size() + 1));
  out.append(checkedText(text));
  out.push(0);
}

bool isPair(Value value, std::string_view first, Type firstType, std::string_view second, Type secondType) {
  if (!value.isObject() || value.size() != 2) return false;
  const std::span<const Field> fields = value.fields();
  return fields[0].name == first && fields[0].value.type() == firstType && fields[1].name == second &&
         fields[1].value.type() == secondType;
}

uint8_t codeOf(Value value) {
  if (isSymbol(value)) return kSymbol;
  if (isPair(value, "$code", Type::String, "$scope", Type::Object)) return kCodeWithScope;
  if (value.isObject() && value.size() == 1 &&
      isPair(value["$dbPointer"], "$ref", Type::String, "$id", Type::ObjectId)) {
    return kDbPointer;
  }
  return kCodes[static_cast<size_t>(value.type())];
}

void appendElement(Buffer& out, std::string_view name, Value value) {
  if (name.find('\0') != std::string_view::npos) throw Error("BSON cannot hold a field name with a NUL");
  const uint8_t code = codeOf(value);
  out.appendRaw(code);
  out.append(checkedText(name));
  out.push(0);
  if (code == kDbPointer) {
    appendString(out, value["$dbPointer"]["$ref"].bytes());
    return out.append(value["$dbPointer"]["$id"].bytes());
  }
  if (code == kCodeWithScope) {
    const size_t start = out.size();
    out.appendRaw(uint32_t{0});
    appendString(out, value["$code"].bytes());
    appendContainer(out, value["$scope"]);
    return storeBytes(out.data() + start, static_cast<uint32_t>(out.size() - start));
  }
  const auto size = static_cast<uint32_t>(value.size());
  switch (value.type()) {
    case Type::Object:
    case Type::Array:
      return appendContainer(out, value);
    case Type::Int32:
      return out.appendRaw(static_cast<int32_t>(value.bits()));
    case Type::Int64:
    case Type::Double:
    case Type::Date:
    case Type::Timestamp:
      return out.appendRaw(wholeMillis(value, "BSON"));
    case Type::Bool:
      return out.push(static_cast<char>(value.bits()));
    case Type::String:
    case Type::Code:
      return appendString(out, value.bytes());
    case Type::Regex:
      out.append(checkedText(value.bytes()));
      return out.push(0);
    case Type::Binary:
      out.appendRaw(value.binarySubtype() == kOldBinary ? size + 4 : size);
      out.appendRaw(value.binarySubtype());
      if (value.binarySubtype() == kOldBinary) out.appendRaw(size);
      [[fallthrough]];
    default:
      out.append(value.bytes());
  }
}

}  // namespace

void BsonReader::start(const ByteReader& in, size_t maxBytes) {
  if (const auto length = ByteReader(in).raw<uint32_t>(); length > maxBytes) {
    throw Error(
        concat("its length of ", length, " bytes is past the limit of ", maxBytes >> 20, " MiB: is the file BSON?"));
  }
  fields_.clear();
  readableEnd_ = in.rest().end();
}

Value BsonReader::read(ByteReader& in, size_t maxBytes) {
  start(in, maxBytes);
  return readContainer(in, false, 1);
}

void BsonReader::readRow(ByteReader& in, size_t maxBytes, const RowLayout& layout, Field* row) {
  start(in, maxBytes);
  if (layout.paths().isAll()) {
    row->value = readContainer(in, false, 1);
  } else {
    fillObject(in, layout, row, 0, 1);
  }
}

[[gnu::always_inline]] inline std::string_view BsonReader::readName(ByteReader& in) const {
  if (const char* at = in.rest().data(); readableEnd_ - at > 32) {
    if (const size_t size = plainBytesAt(at); at[size] == '\0') return in.take(size + 1).substr(0, size);
  }
  return checkedText(in.untilNul());
}

[[gnu::always_inline]] inline std::string_view BsonReader::readString(ByteReader& in) const {
  const std::string_view text = withoutFinalNul(in.take(in.raw<uint32_t>()));
  for (const char* at = text.data(); readableEnd_ - at >= 32 && text.size() <= 96; at += 32) {
    const size_t plain = plainBytesAt(at);
    if (at + plain == text.end()) return text;
    if (plain != 32) break;
  }
  return checkedText(text);
}

template <class Visit>
[[gnu::always_inline]] inline void BsonReader::forEachElement(ByteReader& in, int depth, const Visit& visit) {
  if (depth > kMaxNesting) throw Error(concat("nesting is deeper than the limit of ", kMaxNesting));
  for (ByteReader body(withoutFinalNul(readCounted(in))); !body.atEnd();) {
    const auto code = body.raw<uint8_t>();
    visit(readName(body), code, body);
  }
}

[[gnu::always_inline]] inline void BsonReader::skipElement(uint8_t code, ByteReader& in, int depth) {
  if (code == kString) {
    readString(in);
  } else if (kFixedSizes[code] != 0) {
    in.take(kFixedSizes[code]);
  } else if (code == kObject || code == kArray) {
    skipContainer(in, depth + 1);
  } else {
    readElement(code, in, depth);
  }
}

void BsonReader::skipContainer(ByteReader& in, int depth) {
  forEachElement(in, depth,
                 [&](std::string_view /*name*/, uint8_t code, ByteReader& body) { skipElement(code, body, depth); });
}

void BsonReader::fillObject(ByteReader& in, const RowLayout& layout, Field* row, size_t slot, int depth) {
  layout.fill(row, slot, Value::objectOf({}));
  forEachElement(in, depth, [&](std::string_view name, uint8_t code, ByteReader& body) {
    const auto child = layout.childNamed(slot, name);
    if (!child) {
      skipElement(code, body, depth);
    } else if (layout.slots()[*child].whole) {
      row[*child].value = readElement(code, body, depth);
    } else if (code == kObject) {
      fillObject(body, layout, row, *child, depth + 1);
    } else {
      layout.fill(row, *child, readElement(code, body, depth));
    }
  });
}

Value BsonReader::readContainer(ByteReader& in, bool isArray, int depth) {
  const size_t first = fields_.size();
  forEachElement(in, depth, [&](std::string_view name, uint8_t code, ByteReader& body) {
    const Value value = readElement(code, body, depth);
    fields_.emplace_back(name, value);
  });
  const std::span<Field> members = std::span(fields_).subspan(first);
  Value container;
  if (isArray) {
    const std::span<Value> elements = arena_.allocateArray<Value>(members.size());
    std::ranges::transform(members, elements.begin(), &Field::value);
    container = Value::arrayOf(elements);
  } else {
    container = Value::objectOf(arena_.copyArray<Field>(members.first(dropRepeatedNames(members))));
  }
  fields_.resize(first);
  return container;
}

Value BsonReader::objectOf(std::initializer_list<Field> fields) {
  return Value::objectOf(arena_.copyArray<Field>({fields.begin(), fields.size()}));
}

Value BsonReader::readElement(uint8_t code, ByteReader& in, int depth) {
  if (code == kSymbol) return symbolOf(readString(in));
  if (code == kDbPointer) {
    return objectOf(
        {{"$dbPointer", objectOf({{"$ref", readString(in)}, {"$id", Value::fromBytes(Type::ObjectId, in.take(12))}})}});
  }
  if (code == kCodeWithScope) {
    ByteReader body(readCounted(in));
    const Value value = objectOf({{"$code", readString(body)}, {"$scope", readContainer(body, false, depth + 1)}});
    if (!body.atEnd()) ByteReader::fail();
    return value;
  }
  switch (const Type type = kTypes[code]) {
    case Type::Missing:
      throw Error(concat("it has the unknown type ", int{code}));
    case Type::Object:
    case Type::Array:
      return readContainer(in, type == Type::Array, depth + 1);
    case Type::Int32:
      return in.raw<int32_t>();
    case Type::Int64:
    case Type::Double:
    case Type::Date:
    case Type::Timestamp:
      return Value::fromBits(type, in.raw<int64_t>());
    case Type::Bool:
      return in.raw<uint8_t>() != 0;
    case Type::String:
    case Type::Code:
      return Value::fromBytes(type, readString(in));
    case Type::ObjectId:
    case Type::Decimal:
      return Value::fromBytes(type, in.take(type == Type::ObjectId ? 12 : 16));
    case Type::Regex: {
      const std::string_view pattern = checkedText(in.untilNul());
      const std::string_view options = in.untilNul();
      if (!std::ranges::all_of(options, [](char c) { return c >= 'a' && c <= 'z'; })) ByteReader::fail();
      return makeRegex(pattern, options, arena_);
    }
    case Type::Binary: {
      const auto size = in.raw<uint32_t>();
      const auto subtype = in.raw<uint8_t>();
      ByteReader content(in.take(size));
      if (subtype == kOldBinary && content.raw<uint32_t>() != size - 4) ByteReader::fail();
      return Value::fromBytes(type, content.rest(), subtype);
    }
    default:
      return Value::fromBits(type);
  }
}

void appendBson(Buffer& out, Value document) {
  if (!document.isObject()) throw Error(concat("a BSON file holds only objects, not ", describe(document)));
  appendContainer(out, document);
}

}  // namespace mapfold
