#include "input/chunks/bad_lines.hpp"

#include "base/text.hpp"
#include "input/chunks/layout.hpp"
#include "input/chunks/lines.hpp"

namespace mapfold {
namespace {

bool isOneOf(char c, std::string_view set) { return set.find(c) != kNone; }

size_t indentBefore(std::string_view text, size_t at) {
  size_t indent = 0;
  while (indent < at && isOneOf(text[at - indent - 1], " \t")) ++indent;
  return indent;
}

/// Whether a line starts with a word or number that more follows, as in a log, which no value does.
bool isProse(std::string_view line) {
  const auto isWordPart = [](char c) { return isDigit(c) || isAsciiLetter(c) || isOneOf(c, "-+.:_"); };
  const auto wordEnd = static_cast<size_t>(std::ranges::find_if_not(line, isWordPart) - line.begin());
  const size_t next = line.find_first_not_of(" \t", wordEnd);
  return wordEnd != 0 && next != kNone && next != wordEnd && line.substr(0, wordEnd) != "new" &&
         (isWordPart(line[next]) || isOneOf(line[next], "|[{<=\"'"));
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

bool followsOnLine(std::string_view text, size_t start, char before) {
  start -= indentBefore(text, start);
  return isOneOf(start == 0 ? before : text[start - 1], "}]");
}

void readRestOfLine(JsonReader& reader, size_t start) {
  // A whole file may be one line of documents, which is read in chunks. A fault further in stops the job.
  constexpr size_t kReach = 1 << 20;
  const std::string_view text = reader.text();
  for (size_t last = start;;) {
    const size_t next = text.find_first_not_of(" \t", reader.position());
    if (next == kNone || !isOneOf(text[next], "{[") || next - start > kReach) return;
    if (findLineEnd(text.substr(0, next), last) != next) return;
    reader.readValue();
    Layout::checkLineAfterDocument(reader, last = next);
  }
}

bool BadLines::next() {
  if (start_ == kNone) return false;
  if (end_ == 0) return (end_ = endOfBadLine(text_, start_, fault_).value_or(0)) != 0;
  const size_t start = text_.find_first_not_of(" \t\r\n", end_);
  if (start == kNone) return false;
  const size_t end = findLineEnd(text_, start);
  if (!isProse(text_.substr(start, end - start)) && !sharesFault(start, end)) return false;
  start_ = start;
  end_ = end;
  return true;
}

/// The line opens an object that was still open at the fault, and would be judged by the same lines as the last.
bool BadLines::sharesFault(size_t start, size_t end) const {
  if (end >= fault_.offset || !std::ranges::binary_search(fault_.openObjects, start)) return false;
  const bool alike =
      indentBefore(text_, start) == indentBefore(text_, start_) && text_[text_.find_last_not_of(" \t", end - 1)] != '[';
  return alike || endOfBadLine(text_, start, fault_);
}

}  // namespace mapfold
