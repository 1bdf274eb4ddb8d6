#include "value/json/json_writer.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "value/bson.hpp"
#include "value/number/decimal.hpp"
#include "value/time/dates.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

constexpr size_t kNumberRoom = 40;
constexpr int64_t kYear10000 = 253'402'300'800'000;

/// 1 for a byte that needs an escape, 2 for one that needs a check of the encoding.
constexpr auto kByteNeeds = [] {
  std::array<uint8_t, 256> needs{};
  for (size_t c = 0; c < 256; ++c) needs[c] = c < 0x20 || c == '"' || c == '\\' ? 1 : c >= 0x80 ? 2 : 0;
  return needs;
}();

void appendEscaped(Buffer& out, std::string_view text) {
  constexpr std::string_view kSpecial = "\"\\\n\r\t\b\f";
  for (const char c : text) {
    if (kByteNeeds[static_cast<uint8_t>(c)] != 1) {
      out.push(c);
    } else if (const size_t index = kSpecial.find(c); index != std::string_view::npos) {
      out.push('\\');
      out.push("\"\\nrtbf"[index]);
    } else {
      out.append("\\u00" + toHex({&c, 1}));
    }
  }
}

void appendWrapper(Buffer& out, std::string_view name, std::string_view text) {
  out.append("{\"");
  out.append(name);
  out.append("\":");
  appendJsonString(out, text);
  out.push('}');
}

void appendDouble(Buffer& out, double number) {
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

void appendDate(Buffer& out, int64_t millis) {
  if (millis >= 0 && millis < kYear10000) {
    appendWrapper(out, "$date", formatIsoDate(millis));
  } else {
    out.append(concat(R"({"$date":{"$numberLong":")", millis, "\"}}"));
  }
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
      return appendDate(out, value.bits());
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
  char* at = out.room(text.size() + 2);
  *at++ = '"';
  unsigned needs = 0;
  for (const char c : text) {
    needs |= kByteNeeds[static_cast<uint8_t>(c)];
    *at++ = c;
  }
  if ((needs & 2) != 0 && !isUtf8(text)) {
    throw Error(concat("a result holds text that is not UTF-8: \"", printable(shortened(text)), '"'));
  }
  if ((needs & 1) != 0) {
    out.grow(1);
    appendEscaped(out, text);
    out.push('"');
    return;
  }
  *at++ = '"';
  out.endAt(at);
}

void appendJson(Buffer& out, Value value, JsonStyle style) {
  switch (value.type()) {
    case Type::String:
      if (style != JsonStyle::KeepTypes || !isSymbol(value)) return appendJsonString(out, value.bytes());
      out.append(R"({"$symbol":)");
      appendJsonString(out, value.bytes());
      return out.push('}');
    case Type::Int64:
      if (style == JsonStyle::KeepTypes && std::in_range<int32_t>(value.bits())) break;
      [[fallthrough]];
    case Type::Int32: {
      char* start = out.room(kNumberRoom);
      return out.endAt(std::to_chars(start, start + kNumberRoom, value.bits()).ptr);
    }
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
      out.push('{');
      for (const Field& field : value.fields()) {
        if (&field != value.fields().data()) out.push(',');
        appendJsonString(out, field.name);
        out.push(':');
        appendJson(out, field.value, style);
      }
      return out.push('}');
    default:
      break;
  }
  appendExtended(out, value, style);
}

}  // namespace mapfold
