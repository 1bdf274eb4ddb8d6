#include "input/json/json_faults.hpp"

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "input/chunks/bad_lines.hpp"

namespace mapfold {
namespace {

/// As in the logs of containers: `web-1  | {"level": "info"}`.
bool isJsonAfterPrefix(std::string_view line) {
  const size_t brace = line.find("{\"");
  return brace != kNone && brace != 0 && line[0] != '"' && line[0] != '{' && isJsonSpace(line[brace - 1]) &&
         line[line.find_last_not_of(" \t")] == '}';
}

/// For a file whose first line is bad and opens no document.
std::string explainForeignFile(std::string_view line) {
  if (line.starts_with("```")) return "this is a Markdown code fence, not JSON: remove it, and the one at the end";
  if (line.find_first_of(",;\t") != kNone && line.find(':') == kNone) {
    return "this looks like CSV, not JSON: give " + option("ReadOptions::format", "InputFormat::Csv");
  }
  return concat("this is not JSON: for lines of text give ", option("ReadOptions::format", "InputFormat::Text"),
                ", and for a dump ", option("ReadOptions::format", "InputFormat::Bson"));
}

}  // namespace

bool JsonFaults::skipOrThrow(JsonReader& reader, size_t start, const SyntaxError& fault) const {
  BadLines lines(chunk_.text, start, fault);
  if (!lines.next()) {
    throw Error(explain(fault, chunk_.text) +
                (skipBad_ ? concat('\n', option("ReadOptions::skipBad"),
                                   " cannot tell where the next document starts: it works on JSON lines")
                          : ""));
  }
  const auto explainCurrent = [&] { return explainLine(lines.start(), lines.end(), fault); };
  if (!skipBad_ && isJsonAfterPrefix(lines.text())) throw Error(explainCurrent());
  if (!skipBad_)
    throw Error(
        concat(explainCurrent(), "\nMend the line, or pass over bad lines with ", option("ReadOptions::skipBad"), '.'));
  do {
    reader.seek(lines.end());
    if (!batch_.skip(explainCurrent)) return false;
  } while (lines.next());
  return true;
}

std::string JsonFaults::explain(const SyntaxError& fault, std::string_view text) const {
  return concat(locator_.locate(fault.offset).toString(), ": ", fault.explain(text));
}

std::string JsonFaults::explainLine(size_t start, size_t end, const SyntaxError& fault) const {
  const std::string_view upToEnd = chunk_.text.substr(0, end);
  const std::string_view line = upToEnd.substr(start);
  const Place place = locator_.locate(start);
  const auto about = [&](const std::string& cause) {
    return concat(place.toString(), ": ", cause, ": ", printable(shortened(line)));
  };
  if (isJsonAfterPrefix(line)) {
    return about(concat("the line has JSON after a prefix: give ", option("ReadOptions::format", "InputFormat::Text"),
                        R"(, and reach a field as json(extract(line, /(\{.*\})/)).level)"));
  }
  if (place.line == 1 && line[0] != '{' && line[0] != '[' && line.find('\0') == kNone)
    return about(explainForeignFile(line));
  // A cut line runs on into the next ones. Read alone, it shows its own fault.
  try {
    JsonReader alone(upToEnd, batch_.arena());
    alone.seek(start);
    alone.readValue();
    Layout::checkLineAfterDocument(alone, start);
    readRestOfLine(alone, start);
  } catch (const SyntaxError& own) {
    return explain(own, upToEnd);
  }
  return explain(fault, upToEnd);
}

}  // namespace mapfold
