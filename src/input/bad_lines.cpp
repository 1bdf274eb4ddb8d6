#include "input/bad_lines.hpp"

#include "input/lines.hpp"

namespace mapfold {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool isOneOf(char c, std::string_view set) { return set.find(c) != kNone; }

size_t indentBefore(std::string_view text, size_t at) {
  size_t indent = 0;
  while (indent < at && isOneOf(text[at - indent - 1], " \t")) ++indent;
  return indent;
}

}  // namespace

std::optional<size_t> endOfBadLine(std::string_view text, size_t start, const SyntaxError& fault) {
  const size_t end = findLineEnd(text, start);
  if (text.substr(start).starts_with("/*")) return std::nullopt;
  if (!isOneOf(text[start], "{[")) return end;
  const char last = text[text.find_last_not_of(" \t", end - 1)];
  if (fault.offset <= end && !isOneOf(last, "{[,:")) return end;

  // Look at the next line, and at all others up to the fault.
  for (size_t lineEnd = end, first = 0; (first = text.find_first_not_of(" \t\r\n", lineEnd)) != kNone;) {
    if (lineEnd != end && lineEnd >= fault.offset) break;
    lineEnd = findLineEnd(text, first);
    const bool isElement = last == '[' && text.substr(0, lineEnd).ends_with("},");
    if (isElement || isOneOf(text[first], "\"'}],:") || indentBefore(text, first) > indentBefore(text, start)) {
      return std::nullopt;
    }
  }
  return end;
}

}  // namespace mapfold
