#include "engine/group/same_result.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/arena.hpp"
#include "base/text.hpp"

namespace mapfold {
namespace {

/// What a reducer may make anew each time: an ObjectId or the time, also as a number or as text.
bool isStamp(Value value) {
  if (value.isNumber()) {
    const double now = std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
    constexpr double kHour = 3600;
    return std::abs(value.asDouble() - now) < kHour || std::abs(value.asDouble() / 1000 - now) < kHour;
  }
  if (!value.isString()) return value.type() == Type::ObjectId || value.type() == Type::Date;
  const auto fits = [](char c, char form) { return form == '0' ? isDigit(c) : c == form; };
  const std::string_view text = value.bytes();
  constexpr std::string_view kClock = "00:00:00";
  return (text.size() == 24 && fromHex(text)) ||
         std::search(text.begin(), text.end(), kClock.begin(), kClock.end(), fits) != text.end();
}

/// Joining texts again may add separators, or put the parts in another order.
Value lettersOf(std::string_view text, Arena& arena) {
  const std::span<char> letters = arena.copyArray<char>(text);
  const auto end = std::remove_if(letters.begin(), letters.end(), [](char c) {
    return static_cast<uint8_t>(c) < 0x80 && !isDigit(c) && !isAsciiLetter(c);
  });
  std::sort(letters.begin(), end);
  return std::string_view(letters.begin(), end);
}

Value normalised(Value value, Arena& arena) {
  if (value.isNull()) return nullptr;
  if (isStamp(value)) return Value::date(0);
  if (value.isString()) return lettersOf(value.bytes(), arena);
  if (value.isArray()) {
    const std::span<Value> elements = arena.copyArray(value.elements());
    for (Value& element : elements) element = normalised(element, arena);
    std::sort(elements.begin(), elements.end());
    return Value::arrayOf(elements);
  }
  if (!value.isObject()) return value;
  const std::span<Field> fields = arena.allocateArray<Field>(value.size());
  size_t count = 0;
  for (const auto& [name, inner] : value.fields()) {
    if (!inner.isNull()) fields[count++] = {name, normalised(inner, arena)};
  }
  std::ranges::sort(fields.first(count), {}, &Field::name);
  return Value::objectOf(fields.first(count));
}

bool nearlyEqual(Value first, Value second) {
  constexpr double kTolerance = 1e-12;
  if (first.isArray() && second.isArray()) return std::ranges::equal(first.elements(), second.elements(), nearlyEqual);
  if (first.isObject() && second.isObject()) {
    return std::ranges::equal(first.fields(), second.fields(), [](const Field& left, const Field& right) {
      return left.name == right.name && nearlyEqual(left.value, right.value);
    });
  }
  const bool rounded = first.isNumber() && second.isNumber() && std::max(first.type(), second.type()) == Type::Double;
  return first == second ||
         (rounded && std::abs(first.asDouble() - second.asDouble()) <= kTolerance * std::abs(first.asDouble()));
}

}  // namespace

bool saysTheSame(Value first, Value second) {
  Arena arena;
  return first == second || nearlyEqual(normalised(first, arena), normalised(second, arena));
}

}  // namespace mapfold
