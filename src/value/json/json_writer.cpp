#include "value/json/json_writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "base/words.hpp"
#include "value/bson.hpp"
#include "value/number/decimal.hpp"
#include "value/strictness.hpp"
#include "value/time/dates.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

constexpr size_t kNumberRoom = 40;
constexpr int64_t kYear10000 = 253'402'300'800'000;

void appendEscaped(Buffer& out, std::string_view text) {
  constexpr std::string_view kSpecial = "\"\\\n\r\t\b\f";
  const auto needsEscape = [](char c) { return static_cast<uint8_t>(c) < 0x20 || c == '"' || c == '\\'; };
  for (;;) {
    const auto plain = static_cast<size_t>(std::ranges::find_if(text, needsEscape) - text.begin());
    out.append(text.substr(0, plain));
    if (plain == text.size()) return;
    if (const size_t index = kSpecial.find(text[plain]); index != kNone) {
      out.push('\\');
      out.push("\"\\nrtbf"[index]);
    } else {
      out.append("\\u00" + toHex(text.substr(plain, 1)));
    }
    text.remove_prefix(plain + 1);
  }
}

void appendWrapper(Buffer& out, std::string_view name, std::string_view text) {
  out.append("{\"");
  out.append(name);
  out.append("\":");
  appendJsonString(out, text);
  out.push('}');
}

/// Returns the end, or null unless the number is whole, has up to 15 digits and is not -0.
[[gnu::always_inline]] inline char* writeWholeDouble(char* to, double number) {
  if (!(std::abs(number) < 1e15)) return nullptr;
  const auto whole = static_cast<int64_t>(number);
  if (std::bit_cast<uint64_t>(static_cast<double>(whole)) != std::bit_cast<uint64_t>(number)) return nullptr;
  return std::copy_n(".0", 2, writeInteger(to, whole));
}

void appendDouble(Buffer& out, double number) {
  if (char* const end = writeWholeDouble(out.room(kNumberRoom), number)) return out.endAt(end);
  if (!std::isfinite(number)) {
    appendWrapper(out, "$numberDouble", std::isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
    return;
  }
  const double size = std::abs(number);
  const bool plain = size == 0 || (size >= 1e-5 && size < 1e16);
  char* start = out.room(kNumberRoom);
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  out.endAt(std::to_chars(start, start + kNumberRoom, number, format).ptr);
  if (plain && number == std::trunc(number)) out.append(".0");
}

void appendDate(Buffer& out, Value date) {
  const int64_t millis = date.bits();
  const uint32_t nanos = exactNanos(date);
  if ((millis >= 0 && millis < kYear10000) || nanos != 0) {
    appendWrapper(out, "$date", formatIsoDate(millis, 0, nanos));
  } else {
    out.append(concat(R"({"$date":{"$numberLong":")", millis, "\"}}"));
  }
}

/// Writes ASCII that needs no escape, with its quotes, and returns the end. Null for any other text.
[[gnu::always_inline]] inline char* writePlainString(char* to, std::string_view text) {
  const auto isSpecial = [](uint64_t word) {
    using Bytes = int8_t __attribute__((vector_size(8)));  // so those beyond ASCII are negative
    const auto bytes = std::bit_cast<Bytes>(word);
    return std::bit_cast<uint64_t>((bytes < ' ') | (bytes == '"') | (bytes == '\\'));
  };
  *to++ = '"';
  if (copyTesting(to, text, isSpecial)) return nullptr;
  to[text.size()] = '"';
  return to + text.size() + 1;
}

[[gnu::noinline]] void appendAnyString(Buffer& out, std::string_view text) {
  if (!isUtf8(text)) throw Error(concat("a result holds text that is not UTF-8: \"", printable(shortened(text)), '"'));
  out.push('"');
  appendEscaped(out, text);
  out.push('"');
}

/// Most objects have short names, and values that are plain text or whole numbers. Those take no call.
void appendObject(Buffer& out, std::span<const Field> fields, JsonStyle style) {
  char separator = '{';
  for (const auto& [name, value] : fields) {
    char* to = out.room(name.size() + (value.isString() ? value.size() : 0) + kNumberRoom);
    *to = std::exchange(separator, ',');
    if (char* const end = writePlainString(to + 1, name)) {
      to = end;
      *to++ = ':';
      char* const valueEnd = value.type() == Type::Int32 || value.isPlainLong() ? writeInteger(to, value.bits())
                             : value.type() == Type::Double                     ? writeWholeDouble(to, value.asDouble())
                             : value.isString() && style == JsonStyle::Relaxed  ? writePlainString(to, value.bytes())
                                                                                : nullptr;
      out.endAt(valueEnd != nullptr ? valueEnd : to);
      if (valueEnd != nullptr) continue;
    } else {
      out.grow(1);
      appendAnyString(out, name);
      out.push(':');
    }
    appendJson(out, value, style);
  }
  if (fields.empty()) out.push('{');
  out.push('}');
}

[[gnu::noinline]] void appendExtended(Buffer& out, Value value, JsonStyle style) {
  switch (value.type()) {
    case Type::Decimal:
      if (const Decimal decimal = Decimal::of(value); decimal.isLargeInteger()) {
        out.append(decimal.toString());
      } else {
        appendWrapper(out, "$numberDecimal", decimal.toString());
      }
      return;
    case Type::Date:
      if (style != JsonStyle::Exact || value.dateNanos() == 0) return appendDate(out, value);
      return appendWrapper(out, "$exactDate", formatIsoDate(value.bits(), 0, value.dateNanos()));
    case Type::ObjectId:
      return appendWrapper(out, "$oid", toHex(value.bytes()));
    case Type::Code:
      return appendWrapper(out, "$code", value.bytes());
    case Type::Binary:
      return out.append(concat(R"({"$binary":{"base64":")", toBase64(value.bytes()), R"(","subType":")",
                               toHex(std::string(1, static_cast<char>(value.binarySubtype()))), "\"}}"));
    case Type::Timestamp:
      return out.append(concat(R"({"$timestamp":{"t":)", static_cast<uint64_t>(value.bits()) >> 32, R"(,"i":)",
                               static_cast<uint32_t>(value.bits()), "}}"));
    case Type::Regex: {
      const auto [pattern, options] = regexParts(value);
      return appendJson(
          out, view(object({{"$regularExpression", object({{"pattern", pattern}, {"options", options}})}})), style);
    }
    case Type::Undefined:
      return out.append(R"({"$undefined":true})");
    case Type::MinKey:
      return out.append(R"({"$minKey":1})");
    case Type::MaxKey:
      return out.append(R"({"$maxKey":1})");
    default:
      return appendWrapper(out, "$numberLong", std::to_string(value.bits()));
  }
}

}  // namespace

void appendJsonString(Buffer& out, std::string_view text) {
  char* const end = writePlainString(out.room(text.size() + 2), text);
  end != nullptr ? out.endAt(end) : appendAnyString(out, text);
}

void appendJson(Buffer& out, Value value, JsonStyle style) {
  switch (value.type()) {
    case Type::String:
      if (style == JsonStyle::Relaxed || !isSymbol(value)) return appendJsonString(out, value.bytes());
      out.append(R"({"$symbol":)");
      appendJsonString(out, value.bytes());
      return out.push('}');
    case Type::Int64:
      if (style != JsonStyle::Relaxed && std::in_range<int32_t>(value.bits())) break;
      [[fallthrough]];
    case Type::Int32:
      return out.endAt(writeInteger(out.room(kNumberRoom), value.bits()));
    case Type::Double:
      return appendDouble(out, value.asDouble());
    case Type::Missing:
    case Type::Null:
      return out.append("null");
    case Type::Bool:
      return out.append(value.asBool() ? "true" : "false");
    case Type::Array:
      out.push('[');
      for (const Value& element : value.elements()) {
        if (&element != value.elements().data()) out.push(',');
        appendJson(out, element, style);
      }
      return out.push(']');
    case Type::Object:
      return appendObject(out, value.fields(), style);
    default:
      break;
  }
  appendExtended(out, value, style);
}

std::string Value::toString() const {
  Buffer text;
  appendJson(text, *this);
  return std::string(text.view());
}

}  // namespace mapfold
