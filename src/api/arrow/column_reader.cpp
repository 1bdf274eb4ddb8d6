#include "api/arrow/column_reader.hpp"

#include <gmpxx.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "value/limits.hpp"
#include "value/number/decimal.hpp"
#include "value/path_names.hpp"
#include "value/time/dates.hpp"
#include "value/values.hpp"

namespace mapfold::arrow {
namespace {

const char* bytesOf(const ArrowArray& array, int64_t buffer) { return static_cast<const char*>(array.buffers[buffer]); }

/// Buffers need not be aligned.
template <class T>
T itemOf(const ArrowArray& array, int64_t buffer, int64_t index) {
  return loadBytes<T>(bytesOf(array, buffer) + index * static_cast<int64_t>(sizeof(T)));
}

std::string_view extensionOf(const ArrowSchema& schema) {
  const char* at = schema.metadata;
  const auto count = [&] { return static_cast<size_t>(loadBytes<int32_t>(std::exchange(at, at + 4))); };
  const auto text = [&] {
    const size_t size = count();
    return std::string_view(std::exchange(at, at + size), size);
  };
  for (size_t left = at != nullptr ? count() : 0; left > 0; --left) {
    const std::string_view key = text();
    if (const std::string_view value = text(); key == "ARROW:extension:name") return value;
  }
  return "";
}

std::string faultOfFormat(std::string_view format) {
  const std::string_view what = format.starts_with("tD")   ? "durations"
                                : format.starts_with("tt") ? "times of day"
                                : format.starts_with("ti") ? "intervals"
                                                           : "";
  return concat("holds ", what.empty() ? concat("the type with the format \"", printable(format), '"') : what,
                ", which documents lack: cast it to numbers or text, or select only other columns");
}

}  // namespace

struct ColumnReader::Decoders {
  using Reader = const ColumnReader&;
  using Array = const ArrowArray&;

  static Value none(Reader, Array, int64_t, Arena&) { return nullptr; }
  static Value refused(Reader column, Array, int64_t, Arena&) { column.refuse(column.fault_); }
  static Value boolean(Reader, Array array, int64_t index, Arena&) { return bitAt(array.buffers[1], index); }

  template <class T>
  static Value number(Reader, Array array, int64_t index, Arena& arena) {
    const T item = itemOf<T>(array, 1, index);
    if constexpr (std::same_as<T, uint64_t>) {
      if (item > INT64_MAX) return Decimal{.coefficient = item}.toValue(arena);
    }
    return item;
  }

  static Value halfFloat(Reader, Array array, int64_t index, Arena&) {
    const auto bits = itemOf<uint16_t>(array, 1, index);
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double size = exponent == 31 ? (fraction == 0 ? HUGE_VAL : std::nan(""))
                                       : std::ldexp(fraction + (exponent != 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    return bits >> 15 != 0 ? -size : size;
  }

  /// Its numbers are the precision, the scale, and perhaps the bits.
  static Value decimal(Reader column, Array array, int64_t index, Arena& arena) {
    const auto width = static_cast<size_t>(column.numbers_.size() > 2 ? column.numbers_[2] / 8 : 16);
    const char* bytes = bytesOf(array, 1) + static_cast<size_t>(index) * width;
    const bool negative = (bytes[width - 1] & 0x80) != 0;
    const Uint128 sign = negative ? ~Uint128{0} : 0;
    std::array<Uint128, 2> halves = {sign, sign};
    std::memcpy(halves.data(), bytes, width);
    const Uint128 ones = halves[0] ^ sign;
    const int64_t exponent = -column.numbers_[1];
    if (halves[1] == sign && ones < powerOfTen(Decimal::kDigits) - 1 && std::abs(exponent) < Decimal::kMaxExponent) {
      return Decimal{.negative = negative, .exponent = static_cast<int>(exponent), .coefficient = ones - sign}.toValue(
          arena);
    }
    mpz_class whole;
    mpz_import(whole.get_mpz_t(), width, -1, 1, 0, 0, bytes);
    if (negative) whole -= mpz_class(1) << 8 * width;
    if (const auto exact = Decimal::parse(concat(whole.get_str(), 'e', exponent))) return exact->toValue(arena);
    column.refuse(concat("has a decimal of more than ", Decimal::kDigits, " digits: round it, or cast it to text"));
  }

  template <class Offset>
  static std::string_view between(Reader, Array array, int64_t index) {
    const auto start = itemOf<Offset>(array, 1, index);
    return {bytesOf(array, 2) + start, static_cast<size_t>(itemOf<Offset>(array, 1, index + 1) - start)};
  }

  /// A view is four words: a size, and then the bytes themselves, or a prefix, a buffer and an offset.
  static std::string_view viewed(Reader, Array array, int64_t index) {
    constexpr size_t kMostInline = 12;
    const auto word = [&](int64_t at) { return itemOf<int32_t>(array, 1, 4 * index + at); };
    const auto size = static_cast<size_t>(word(0));
    return {size <= kMostInline ? bytesOf(array, 1) + 16 * index + 4 : bytesOf(array, 2 + word(2)) + word(3), size};
  }

  static std::string_view fixed(Reader column, Array array, int64_t index) {
    return {bytesOf(array, 1) + index * column.numbers_[0], static_cast<size_t>(column.numbers_[0])};
  }

  template <auto Locate>
  static Value text(Reader column, Array array, int64_t index, Arena&) {
    const std::string_view bytes = Locate(column, array, index);
    const bool isShortAscii = bytes.size() < 32 && std::ranges::none_of(bytes, [](char c) { return (c & 0x80) != 0; });
    if (!isShortAscii && !isUtf8(bytes)) column.refuse("has text that is not UTF-8: cast it to binary");
    return bytes.empty() ? "" : bytes;
  }

  template <auto Locate>
  static Value binary(Reader column, Array array, int64_t index, Arena&) {
    const std::string_view bytes = Locate(column, array, index);
    return Value::fromBytes(Type::Binary, bytes.empty() ? "" : bytes, column.subtype_);
  }

  template <class T, int64_t kNanosPerTick>
  static Value time(Reader column, Array array, int64_t index, Arena&) {
    constexpr int64_t kNanosPerMilli = 1'000'000;
    const int64_t ticks = itemOf<T>(array, 1, index);
    int64_t millis = 0;
    int64_t nanos = 0;
    if constexpr (kNanosPerTick < kNanosPerMilli) {
      constexpr int64_t kTicksPerMilli = kNanosPerMilli / kNanosPerTick;
      millis = floorDivide(ticks, kTicksPerMilli);
      nanos = (ticks % kTicksPerMilli + kTicksPerMilli) % kTicksPerMilli * kNanosPerTick;
    } else if (__builtin_mul_overflow(ticks, kNanosPerTick / kNanosPerMilli, &millis)) {
      column.refuse("has a time that is out of range: cast it to numbers");
    }
    return Value::date(column.zone_.toUtc(millis), static_cast<uint32_t>(nanos));
  }

  static Value object(Reader column, Array array, int64_t index, Arena& arena) {
    const std::span<Field> fields = arena.allocateArray<Field>(column.children_.size());
    Field* field = fields.data();
    for (const ColumnReader& child : column.children_)
      *field++ = {child.name_, child.read(*array.children[child.position_], index, arena)};
    return Value::objectOf(fields);
  }

  static Value elements(Reader column, Array array, int64_t start, int64_t count, Arena& arena) {
    if (count < 0 || count > array.children[0]->length) column.refuse("has a list past its end");
    const std::span<Value> all = arena.allocateArray<Value>(static_cast<size_t>(count));
    for (Value& element : all) element = column.children_[0].read(*array.children[0], start++, arena);
    return Value::arrayOf(all);
  }

  template <class Offset>
  static Value list(Reader column, Array array, int64_t index, Arena& arena) {
    const auto start = itemOf<Offset>(array, 1, index);
    return elements(column, array, start, itemOf<Offset>(array, 1, index + 1) - start, arena);
  }

  template <class Offset>
  static Value listView(Reader column, Array array, int64_t index, Arena& arena) {
    return elements(column, array, itemOf<Offset>(array, 1, index), itemOf<Offset>(array, 2, index), arena);
  }

  static Value fixedList(Reader column, Array array, int64_t index, Arena& arena) {
    return elements(column, array, index * column.numbers_[0], column.numbers_[0], arena);
  }

  static Value mapByText(Reader column, Array array, int64_t index, Arena& arena) {
    const std::span<const Value> entries = list<int32_t>(column, array, index, arena).elements();
    const std::span<Field> fields = arena.allocateArray<Field>(entries.size());
    std::ranges::transform(entries, fields.begin(), [](Value entry) {
      return Field(entry.fields()[0].value.asString(), entry.fields()[1].value);
    });
    if (dropRepeatedNames(fields) != fields.size()) column.refuse("has a map with a key twice: cast it to a list");
    return Value::objectOf(fields);
  }

  template <bool kDense>
  static Value chosen(Reader column, Array array, int64_t index, Arena& arena) {
    const auto code = std::ranges::find(column.numbers_, itemOf<int8_t>(array, 0, index));
    if (code == column.numbers_.end()) column.refuse("has a union's code that its type lacks");
    const auto child = static_cast<size_t>(code - column.numbers_.begin());
    return column.children_[child].read(*array.children[child], kDense ? itemOf<int32_t>(array, 1, index) : index,
                                        arena);
  }

  static Value run(Reader column, Array array, int64_t index, Arena& arena) {
    const ArrowArray& ends = *array.children[0];
    int64_t found = 0;
    for (int64_t last = ends.length; found < last;) {
      const int64_t middle = (found + last) / 2;
      column.children_[0].read(ends, middle, arena).asInt() > index ? last = middle : found = middle + 1;
    }
    return column.children_[1].read(*array.children[1], found, arena);
  }

  static Value lookedUp(Reader column, Array array, int64_t index, Arena& arena) {
    return column.children_[0].read(*array.dictionary, column.decodeIndex_(column, array, index, arena).asInt(), arena);
  }
};

ColumnReader::ColumnReader(const ArrowSchema& schema, const PathSet& wanted, TimeZone zone, std::string path, int depth)
    : name_(schema.name != nullptr ? schema.name : ""), path_(std::move(path)), zone_(std::move(zone)) {
  const std::string_view format = schema.format;
  chooseDecoder(format);
  const std::string_view extension = extensionOf(schema);
  if (extension == "arrow.uuid") {
    subtype_ = 4;
  } else if (!extension.empty() && extension != "arrow.json") {
    fault_ = concat("has the extension type ", printable(extension),
                    ", which documents lack: cast it to a plain type, or select only other columns");
  }
  if (depth >= kMaxNesting) {
    fault_ = concat("is nested deeper than the limit of ", kMaxNesting);
  } else if (schema.dictionary != nullptr) {
    decodeIndex_ = std::exchange(decode_, Decoders::lookedUp);
    children_.emplace_back(*schema.dictionary, wanted, zone_, path_, depth + 1);
  } else {
    addChildren(schema, wanted, depth + 1);
  }
  if (format == "+m" && fault_.empty()) {
    const ArrowSchema& key = *schema.children[0]->children[0];
    const std::string_view keyFormat = (key.dictionary != nullptr ? *key.dictionary : key).format;
    if (keyFormat == "u" || keyFormat == "U" || keyFormat == "vu") decode_ = Decoders::mapByText;
  }
  if (!fault_.empty()) decode_ = Decoders::refused;
}

void ColumnReader::chooseDecoder(std::string_view format) {
  using D = Decoders;
  struct Layout {
    Decode decode;
    int64_t buffers = 2;
    size_t numbers = 0;
  };
  constexpr int64_t kSecond = 1'000'000'000;
  static const std::map<std::string_view, Layout> kLayouts = {
      {"n", {D::none, 0}},
      {"b", {D::boolean}},
      {"c", {D::number<int8_t>}},
      {"C", {D::number<uint8_t>}},
      {"s", {D::number<int16_t>}},
      {"S", {D::number<uint16_t>}},
      {"i", {D::number<int32_t>}},
      {"I", {D::number<uint32_t>}},
      {"l", {D::number<int64_t>}},
      {"L", {D::number<uint64_t>}},
      {"e", {D::halfFloat}},
      {"f", {D::number<float>}},
      {"g", {D::number<double>}},
      {"d", {D::decimal, 2, 2}},
      {"u", {D::text<D::between<int32_t>>, 3}},
      {"U", {D::text<D::between<int64_t>>, 3}},
      {"vu", {D::text<D::viewed>}},
      {"z", {D::binary<D::between<int32_t>>, 3}},
      {"Z", {D::binary<D::between<int64_t>>, 3}},
      {"vz", {D::binary<D::viewed>}},
      {"w", {D::binary<D::fixed>, 2, 1}},
      {"tdD", {D::time<int32_t, 86'400 * kSecond>}},
      {"tdm", {D::time<int64_t, kSecond / 1000>}},
      {"tss", {D::time<int64_t, kSecond>}},
      {"tsm", {D::time<int64_t, kSecond / 1000>}},
      {"tsu", {D::time<int64_t, 1000>}},
      {"tsn", {D::time<int64_t, 1>}},
      {"+s", {D::object, 1}},
      {"+l", {D::list<int32_t>}},
      {"+L", {D::list<int64_t>}},
      {"+vl", {D::listView<int32_t>, 3}},
      {"+vL", {D::listView<int64_t>, 3}},
      {"+w", {D::fixedList, 1, 1}},
      {"+m", {D::list<int32_t>}},
      {"+ud", {D::chosen<true>}},
      {"+us", {D::chosen<false>, 1}},
      {"+r", {D::run, 0}},
  };
  const std::string_view kind = format.substr(0, format.find(':'));
  const std::string_view details = format.substr(std::min(kind.size() + 1, format.size()));
  if (kind.starts_with("ts")) {
    if (!details.empty()) zone_ = {};  // with a zone, its ticks count in UTC
  } else if (!details.empty()) {
    for (const std::string_view text : split(details, ','))
      std::from_chars(text.begin(), text.end(), numbers_.emplace_back());
  }
  const auto layout = kLayouts.find(kind);
  const bool isKnown = layout != kLayouts.end() && numbers_.size() >= layout->second.numbers &&
                       (kind != "d" || numbers_.size() == 2 || (numbers_[2] >= 8 && numbers_[2] <= 256));
  if (isKnown) {
    decode_ = layout->second.decode;
    buffers_ = layout->second.buffers;
  } else {
    fault_ = faultOfFormat(format);
  }
  hasValidity_ = buffers_ != 0 && !kind.starts_with("+u");
}

void ColumnReader::addChildren(const ArrowSchema& schema, const PathSet& wanted, int depth) {
  const bool isStruct = schema.format == std::string_view("+s");
  const PathSet all = PathSet::all();
  std::set<std::string_view> names;
  for (int64_t position = 0; position < schema.n_children; ++position) {
    const ArrowSchema& child = *schema.children[position];
    const std::string_view name = child.name != nullptr ? child.name : "";
    const auto branch = std::ranges::find(wanted.branches(), name, &PathSet::Branch::name);
    const bool takesAll = !isStruct || wanted.isAll();
    if (!takesAll && branch == wanted.branches().end()) continue;
    std::string path = path_;
    if (isStruct) appendPathStep(path, name);
    if (isStruct && !names.insert(name).second) fault_ = concat("has the name ", printable(name), " twice: rename one");
    children_.emplace_back(child, takesAll ? all : branch->inner, zone_, path, depth).position_ = position;
  }
}

void ColumnReader::check(const ArrowArray& array) const {
  const bool hasChildren = decodeIndex_ != nullptr ? array.dictionary != nullptr
                                                   : children_.empty() || children_.back().position_ < array.n_children;
  if (array.n_buffers < buffers_ || !hasChildren) refuse("lacks a part of its type");
  for (const ColumnReader& child : children_)
    child.check(decodeIndex_ != nullptr ? *array.dictionary : *array.children[child.position_]);
}

void ColumnReader::refuse(std::string_view fault) const {
  throw Error(concat(path_.empty() ? "the Arrow table" : "the column " + printable(path_), ' ', fault));
}

}  // namespace mapfold::arrow
