#include "query/eval/texts.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"
#include "query/eval/expression.hpp"

namespace mapfold {
namespace {

/// How often `wanted`, which is not empty, occurs with no overlap.
size_t countOccurrences(std::string_view text, std::string_view wanted) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(wanted, at)) != kNone; at += wanted.size()) ++count;
  return count;
}

}  // namespace

size_t countCodePoints(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, isUtf8Continuation));
}

size_t skipCodePoints(std::string_view text, size_t from, int64_t count) {
  for (; count > 0 && from < text.size(); --count) {
    ++from;
    while (from < text.size() && isUtf8Continuation(text[from])) ++from;
  }
  return from;
}

std::string_view joinTexts(std::span<const Value> parts, std::string_view separator, Arena& arena) {
  size_t size = 0;
  for (const Value part : parts) size += part.size() + separator.size();
  checkResultSize(size);
  char* const start = arena.allocate(size);
  char* end = start;
  for (const Value& part : parts) {
    if (&part != parts.data()) end = std::ranges::copy(separator, end).out;
    end = std::ranges::copy(part.bytes(), end).out;
  }
  return {start, end};
}

Value splitText(std::string_view text, std::string_view separator, Arena& arena) {
  if (separator.empty()) throw Error("the separator is empty");
  const size_t count = countOccurrences(text, separator) + 1;
  checkResultSize(count * sizeof(Value));
  const std::span<Value> parts = arena.allocateArray<Value>(count);
  for (Value& part : parts) {
    part = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(part.size() + separator.size(), text.size()));
  }
  return Value::arrayOf(parts);
}

std::string_view replaceText(std::string_view text, std::string_view wanted, std::string_view with, bool all,
                             Arena& arena) {
  size_t count = wanted.empty() ? countCodePoints(text) + 1 : countOccurrences(text, wanted);
  if (count == 0) return text;
  if (!all) count = 1;
  const size_t size = text.size() - count * wanted.size() + count * with.size();
  checkResultSize(size);
  char* const start = arena.allocate(size);
  char* end = start;
  for (size_t i = 0; i < count; ++i) {
    const size_t at = wanted.empty() && i != 0 ? skipCodePoints(text, 0, 1) : text.find(wanted);
    end = std::ranges::copy(with, std::ranges::copy(text.substr(0, at), end).out).out;
    text.remove_prefix(at + wanted.size());
  }
  return {start, std::ranges::copy(text, end).out};
}

std::string_view trimStart(std::string_view text, std::string_view unwanted) {
  while (!text.empty()) {
    const size_t size = skipCodePoints(text, 0, 1);
    if (unwanted.find(text.substr(0, size)) == kNone) break;
    text.remove_prefix(size);
  }
  return text;
}

std::string_view trimEnd(std::string_view text, std::string_view unwanted) {
  while (!text.empty()) {
    size_t last = text.size() - 1;
    while (last > 0 && isUtf8Continuation(text[last])) --last;
    if (unwanted.find(text.substr(last)) == kNone) break;
    text = text.substr(0, last);
  }
  return text;
}

}  // namespace mapfold
