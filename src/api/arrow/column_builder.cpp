#include "api/arrow/column_builder.hpp"

#include <sys/mman.h>
#include <array>

#include "base/text.hpp"
#include "value/number/decimal.hpp"
#include "value/packed_parts.hpp"

namespace mapfold::arrow {
namespace {

using Kind = Shape::Kind;

/// What a schema or an array points to. A consumer may move a child out, so each has its own.
template <class Abi>
struct Parts {
  static Owned<Abi> attach(std::unique_ptr<Parts> parts, Abi abi) {
    for (Abi& child : parts->children) parts->childPointers.push_back(&child);
    abi.n_children = static_cast<int64_t>(parts->children.size());
    abi.children = parts->childPointers.data();
    abi.private_data = parts.release();
    abi.release = [](Abi* released) {
      delete static_cast<Parts*>(released->private_data);
      released->release = nullptr;
    };
    return Owned<Abi>(abi);
  }

  std::vector<Owned<Abi>> children;
  std::vector<Abi*> childPointers;
  std::vector<Buffer> buffers;
  std::vector<const void*> bufferPointers;
  std::string format;
  std::string name;
};

std::string formatOf(const Shape& shape, const std::string& timezone) {
  constexpr std::array kFormats = {"n", "b", "l", "g", "", "u", "z", "w:16", "", "+l", "+s"};
  if (shape.kind() == Kind::Decimal) return concat("d:", Shape::kDecimalDigits, ',', shape.scale());
  if (shape.kind() == Kind::Date) return concat("ts", "mun"[shape.scale() / 3], ':', timezone);
  return kFormats[static_cast<size_t>(shape.kind())];
}

bool hasOffsets(Kind kind) { return kind == Kind::Text || kind == Kind::Binary || kind == Kind::List; }

void appendBit(Buffer& bits, size_t index, bool set) {
  if (index % 8 == 0) bits.push(0);
  char& byte = bits.data()[index / 8];
  byte = static_cast<char>((byte & ~(1 << index % 8)) | (set ? 1 : 0) << index % 8);
}

/// One call costs far less than a fault for each page. Where it fails, the faults do the same.
void reserveTouched(Buffer& buffer, size_t bytes) {
  constexpr size_t kPage = 4 << 10;
  char* const start = buffer.room(bytes);
  const size_t skip = -reinterpret_cast<uintptr_t>(start) % kPage;
  if (bytes > 16 * kPage) ::madvise(start + skip, (bytes - skip) / kPage * kPage, MADV_POPULATE_WRITE);
}

Int128 scaledDecimal(Value number, int scale) {
  const Decimal decimal = Decimal::of(number);
  if (decimal.coefficient == 0) return 0;
  const auto size = static_cast<Int128>(decimal.coefficient * powerOfTen(decimal.exponent + scale));
  return decimal.negative ? -size : size;
}

}  // namespace

Owned<ArrowSchema> schemaOf(const Shape& shape, const std::string& timezone) {
  // One pair of texts, each after its size.
  constexpr const char* kUuidMetadata = "\1\0\0\0\24\0\0\0ARROW:extension:name\12\0\0\0arrow.uuid";
  auto parts = std::make_unique<Parts<ArrowSchema>>();
  for (const Shape& field : shape.fields()) parts->children.push_back(schemaOf(field, timezone));
  if (shape.kind() == Kind::List) parts->children.push_back(schemaOf(shape.elements(), timezone));
  ArrowSchema schema{};
  schema.format = (parts->format = formatOf(shape, timezone)).c_str();
  schema.name = (parts->name = shape.name()).c_str();
  schema.metadata = shape.kind() == Kind::Uuid ? kUuidMetadata : nullptr;
  schema.flags = ARROW_FLAG_NULLABLE;
  return Parts<ArrowSchema>::attach(std::move(parts), schema);
}

ColumnBuilder::ColumnBuilder(const Shape& shape, double share) : shape_(shape) {
  children_.reserve(shape.fields().size());
  for (const Shape& field : shape.fields()) children_.emplace_back(field, share);
  if (shape.kind() == Kind::List) children_.emplace_back(shape.elements(), share);
  const auto part = [share](uint64_t bytes) { return static_cast<size_t>(static_cast<double>(bytes) * share * 1.05); };
  if (hasOffsets(shape.kind())) reserveTouched(offsets_, part(4 * shape.count()));
  // Some consumers take no null pointer, even for no bytes.
  reserveTouched(data_, 1 + part(shape.kind() == Kind::Integer || shape.kind() == Kind::Double ? 8 * shape.count()
                                                                                               : shape.textBytes()));
  if (hasOffsets(shape.kind())) endAt(0);
}

inline void ColumnBuilder::endAt(size_t offset) {
  if (offset > INT32_MAX) throw Error("one document has more than 2 GiB in a field, which is too much for Arrow");
  offsets_.appendRaw(static_cast<int32_t>(offset));
}

inline void ColumnBuilder::addFields(std::span<const Field> fields) {
  size_t guess = 0;
  for (const Field& field : fields) children_[shape_.placeOf(field.name, guess++)].add(field.value);
  if (fields.size() != children_.size()) addMissingFields();
}

void ColumnBuilder::addMissingFields() {
  for (ColumnBuilder& child : children_) {
    if (child.length_ == length_) child.addNull();
  }
}

[[gnu::always_inline]] inline void ColumnBuilder::addInline(Value value) {
  if (value.isNull()) return addNull();
  if (nulls_ != 0) appendBit(validity_, length_, true);
  switch (shape_.kind()) {
    case Kind::Bool:
      appendBit(data_, length_, value.bits() != 0);
      break;
    case Kind::Integer:
      data_.appendRaw(value.bits());
      break;
    case Kind::Double:
      data_.appendRaw(value.asDouble());
      break;
    case Kind::Decimal:
      data_.appendRaw(scaledDecimal(value, shape_.scale()));
      break;
    case Kind::Date: {
      const auto ticksPerMilli = static_cast<int64_t>(powerOfTen(shape_.scale()));
      data_.appendRaw(value.bits() * ticksPerMilli + value.dateNanos() * ticksPerMilli / 1'000'000);
      break;
    }
    case Kind::List:
      for (const Value element : value.elements()) children_[0].add(element);
      endAt(children_[0].length_);
      break;
    case Kind::Struct:
      addFields(value.fields());
      break;
    default:
      copyShort(data_.room(value.size()), value.bytes());
      data_.grow(value.size());
      if (shape_.kind() != Kind::Uuid) endAt(data_.size());
  }
  ++length_;
}

void ColumnBuilder::add(Value value) { addInline(value); }

void ColumnBuilder::addPacked(ByteReader& packed, Arena& arena) {
  ByteReader in = packed;
  const auto count = unpackObjectHead(in);
  if (!count) return add(unpack(packed, arena));
  if (nulls_ != 0) appendBit(validity_, length_, true);
  for (size_t guess = 0; guess < *count; ++guess) {
    ColumnBuilder& child = children_[shape_.placeOf(unpackText(in), guess)];
    if (child.shape_.kind() == Kind::Struct) {
      readApart(in, [&](ByteReader& inner) { child.addPacked(inner, arena); });
    } else {
      child.addInline(unpackInline(in, arena));
    }
  }
  packed = in;
  if (*count != children_.size()) addMissingFields();
  ++length_;
}

void ColumnBuilder::addNull() {
  if (nulls_++ == 0) validity_.append(std::string((length_ + 7) / 8, '\xff'));
  appendBit(validity_, length_, false);
  const Kind kind = shape_.kind();
  if (hasOffsets(kind)) {
    endAt(kind == Kind::List ? children_[0].length_ : data_.size());
  } else if (kind == Kind::Struct) {
    addMissingFields();
  } else if (kind == Kind::Bool) {
    appendBit(data_, length_, false);
  } else if (kind != Kind::Null) {
    kind == Kind::Decimal || kind == Kind::Uuid ? data_.appendRaw(Int128{0}) : data_.appendRaw(int64_t{0});
  }
  ++length_;
}

Owned<ArrowArray> ColumnBuilder::finish() && {
  const Kind kind = shape_.kind();
  auto parts = std::make_unique<Parts<ArrowArray>>();
  for (ColumnBuilder& child : children_) parts->children.push_back(std::move(child).finish());
  if (kind != Kind::Null) parts->buffers.push_back(std::move(validity_));
  if (hasOffsets(kind)) parts->buffers.push_back(std::move(offsets_));
  if (kind != Kind::Null && kind < Kind::List) parts->buffers.push_back(std::move(data_));
  for (const Buffer& buffer : parts->buffers) parts->bufferPointers.push_back(buffer.data());
  parts->bufferPointers.reserve(1);
  ArrowArray array{};
  array.length = static_cast<int64_t>(length_);
  array.null_count = static_cast<int64_t>(nulls_);
  array.n_buffers = static_cast<int64_t>(parts->buffers.size());
  array.buffers = parts->bufferPointers.data();
  return Parts<ArrowArray>::attach(std::move(parts), array);
}

}  // namespace mapfold::arrow
