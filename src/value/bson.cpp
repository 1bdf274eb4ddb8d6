#include "value/bson.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "value/limits.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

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

std::string_view checkedText(std::string_view text) {
  const bool ascii =
      text.size() < 32 && std::ranges::all_of(text, [](char c) { return static_cast<uint8_t>(c) < 0x80; });
  if (!ascii && !isUtf8(text)) throw Error(concat("its text is not UTF-8: ", printable(shortened(text))));
  return text;
}

std::string_view withoutFinalNul(std::string_view bytes) {
  if (!bytes.ends_with('\0')) ByteReader::fail();
  return bytes.substr(0, bytes.size() - 1);
}

std::string_view readString(ByteReader& in) { return checkedText(withoutFinalNul(in.take(in.raw<uint32_t>()))); }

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

void appendElement(Buffer& out, std::string_view name, Value value) {
  if (name.find('\0') != std::string_view::npos) throw Error("BSON cannot hold a field name with a NUL");
  out.appendRaw(kCodes[static_cast<size_t>(value.type())]);
  out.append(checkedText(name));
  out.push(0);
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
      return out.appendRaw(value.bits());
    case Type::Bool:
      return out.push(static_cast<char>(value.bits()));
    case Type::String:
    case Type::Code:
      out.appendRaw(size + 1);
      [[fallthrough]];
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

Value BsonReader::read(ByteReader& in, size_t maxBytes) {
  if (const auto length = ByteReader(in).raw<uint32_t>(); length > maxBytes) {
    throw Error(
        concat("its length of ", length, " bytes is past the limit of ", maxBytes >> 20, " MiB: is the file BSON?"));
  }
  fields_.clear();
  return readContainer(in, false, 1);
}

Value BsonReader::readContainer(ByteReader& in, bool isArray, int depth) {
  if (depth > kMaxNesting) throw Error(concat("nesting is deeper than the limit of ", kMaxNesting));
  const size_t first = fields_.size();
  for (ByteReader body(withoutFinalNul(readCounted(in))); !body.atEnd();) {
    const auto code = body.raw<uint8_t>();
    const Field field{checkedText(body.untilNul()), readElement(code, body, depth)};
    fields_.push_back(field);
  }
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
  if (code == kSymbol) return readString(in);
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
