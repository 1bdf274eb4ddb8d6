// However a file is cut into chunks, it gives the same documents, or an error on the same line.
#include "fuzz.hpp"
#include "input/json/brackets.hpp"
#include "support/reading.hpp"

using namespace mapfold;

namespace {

/// The scanner's contract, one byte at a time.
BracketScan scanSlowly(std::string_view text, bool one) {
  size_t lastEnd = 0;
  int depth = 0;
  bool inString = false;
  bool escaped = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' && !escaped) inString = !inString;
    escaped = c == '\\' && !escaped;
    if (inString ? c == '\n' : c == '\'' || c == '/') return {lastEnd};
    if (!inString && (c == '{' || c == '[')) ++depth;
    if (inString || (c != '}' && c != ']')) continue;
    if (--depth == 0) lastEnd = at + 1;
    if (depth < 0 || (depth == 0 && one)) return {lastEnd};
  }
  return {lastEnd, true};
}

std::string outcome(const testing::Reading& reading) {
  if (!reading.error.empty()) return reading.error.substr(0, reading.error.find(": "));
  return concat(joined(reading.documents, "\n"), "\nskipped ", reading.skipped.count);
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.empty()) return;
  const char mode = input[0];
  input.remove_prefix(1);
  for (const bool one : {false, true}) {
    const BracketScan wanted = scanSlowly(input, one);
    for (const BracketScan got : {scanBrackets(input, one), scanBrackets(input, one, InstructionSet::Portable)}) {
      require(got.lastEnd == wanted.lastEnd && got.ranOut == wanted.ranOut, "the bracket scanners differ");
    }
  }
  const ReadOptions options{.format = mode == 't' ? InputFormat::Text : InputFormat::Json,
                            .records = mode == 'r'   ? "a"
                                       : mode == 'k' ? "a.*"
                                       : mode == 'K' ? "*"
                                       : mode == 'R' ? "a.b"
                                                     : "",
                            .skipBad = mode == 's' || mode == 't'};
  const testing::Reading whole = testing::readAll(input, options, 1 << 16);
  // A decoder's own fault comes before or after a bad document, depending on how far it had read.
  const bool decoded = !input.empty() && (std::string_view("\x1f\x28\x04\x42\xfd\xff\xfe\0", 8).find(input[0]) !=
                                              std::string_view::npos ||
                                          (input[0] & 0xf0) == 0x50);
  for (const size_t chunkBytes : {size_t{3} + input.size() / 16, size_t{5} + input.size() / 3}) {
    const testing::Reading cut = testing::readAll(input, options, chunkBytes);
    if (decoded && !whole.error.empty() && !cut.error.empty()) continue;
    require(outcome(cut) == outcome(whole),
            concat("whole: ", whole.summary(), " | in chunks of ", chunkBytes, ": ", cut.summary()));
  }
}
