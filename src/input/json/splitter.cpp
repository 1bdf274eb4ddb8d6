#include "input/json/splitter.hpp"

#include "base/line_ends.hpp"
#include "base/text.hpp"
#include "input/chunks/bad_lines.hpp"
#include "input/chunks/lines.hpp"
#include "input/json/brackets.hpp"

namespace mapfold {
namespace {

/// Whether the bracket at the end of the text may stand in a // comment, where it ends nothing.
bool mayEndInComment(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n"));
  const std::string_view line = text.substr(afterLastLineEnd(text));
  if (line.find("//") == kNone) return false;
  // Most such lines have a URL in a string.
  if (scanBrackets(line, false).ranOut) return line.find("*/") != kNone;
  bool inString = false;
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"') inString = !inString;
    if (!inString && (line[at] == '/' || line[at] == '\'' || line[at] == '\\')) return true;
    if (line[at] == '\\') ++at;
  }
  return line.find("*/") != kNone;
}

/// Passes over items by the same rules as the parser, but leaves plain JSON to the bracket scanner.
class Skimmer {
 public:
  Skimmer(std::string_view text, const Layout& start, bool skipBad, Guess guess)
      : text_(text), reader_(text, arena_), layout_(start), skipBad_(skipBad), guess_(guess), cut_{.layout = start} {}

  Cut run() {
    while (step()) arena_.reset();
    return cut_;
  }

 private:
  /// No token is longer than this when the end of the text makes it look wrong: a cut \u escape, or "Infinit".
  static constexpr size_t kCutToken = 8;

  bool step() {
    size_t start = kNone;
    try {
      if (layout_.next(reader_) == Layout::Item::End) return false;
      const size_t item = reader_.position();
      if (layout_.atTopLevel() && !followsOnLine(text_, item, layout_.before)) start = item;
      if (!skipItems()) return false;
      if (layout_.atTopLevel()) Layout::checkLineAfterDocument(reader_, item);
      if (skipBad_ && start != kNone) readRestOfLine(reader_, start);
    } catch (const SyntaxError& fault) {
      return recover(start, fault);
    }
    // At the very end, a number may go on, or the rest of the line may be bad.
    const size_t next = text_.find_first_not_of(" \t", reader_.position());
    if (next == kNone) return false;
    // A missing comma is reported at the item before it, which must then be in the same chunk.
    const size_t end = reader_.position();
    if (layout_.mayFollowItem(reader_)) cut_ = {end, layout_};
    reader_.seek(end);
    return true;
  }

  /// False if the text ends inside the first one.
  bool skipItems() {
    const char first = reader_.peek();
    const size_t start = reader_.position();
    const bool inRun = layout_.inList() || layout_.isKeyed();
    if (first == '{' && inRun && reachesGuess(start)) {
      reader_.seek(guess_.end);
      return true;
    }
    // To skip bad lines, the cuts must be where the parser goes on after them, so the parser finds them.
    if ((first == '{' || first == '[') && !(skipBad_ && layout_.atTopLevel())) {
      const BracketScan scan = scanBrackets(text_.substr(start, text_.size() - start - 1), !inRun);
      if (scan.lastEnd == 0 && scan.ranOut) return false;
      if (scan.lastEnd != 0 && !mustBeSound(start, start + scan.lastEnd)) {
        reader_.seek(start + scan.lastEnd);
        return true;
      }
    }
    reader_.readValue();
    return true;
  }

  /// Whether whole elements run from `start` to the guess, so that a scan would go on just as the guess did.
  bool reachesGuess(size_t start) {
    if (guess_.end == 0 || start > guess_.start || std::exchange(guessTried_, true)) return false;
    const std::string_view before = text_.substr(start, guess_.start - start);
    const BracketScan scan = scanBrackets(before, false);
    size_t next = before.find_first_not_of(", \t\r\n", scan.lastEnd);
    if (layout_.isKeyed() && next != kNone && before[next] == '"') {
      const size_t end = before.find_first_of("\"\\", next + 1);
      if (end != kNone && before[end] == '"') next = before.find_first_not_of(": \t\r\n", end + 1);
    }
    return scan.ranOut && next == kNone;
  }

  /// After a first line that ends in `[`, `BadLines` judges a fault by whole lines. So a cut inside the last line
  /// of such a document needs it to have no fault.
  bool mustBeSound(size_t start, size_t end) const {
    if (!layout_.atTopLevel() || isLineEnd(text_[end])) return false;
    const size_t lineEnd = findLineEnd(text_.substr(0, end), start);
    return lineEnd != end && text_[text_.find_last_not_of(" \t", lineEnd - 1)] == '[';
  }

  bool recover(size_t start, const SyntaxError& fault) {
    // The message shows text after the fault, and its judgement reads up to the end of the line after it.
    constexpr size_t kEnough = 64 << 10;
    const size_t faultLineEnd = findLineEnd(text_, fault.offset);
    const size_t nextLine = text_.find_first_not_of(" \t\r\n", faultLineEnd);
    const bool seesNextLine = nextLine != kNone && findLineEnd(text_, nextLine) < text_.size();
    if (fault.atEnd || fault.offset + kCutToken >= text_.size()) return false;
    if (!seesNextLine && (skipBad_ || text_.size() - fault.offset < kEnough)) return false;
    BadLines lines(text_, skipBad_ ? start : kNone, fault);
    if (!lines.next()) {
      cut_ = {.size = text_.size(), .whole = true, .fatal = true};
      return false;
    }
    do {
      cut_ = {lines.end(), layout_};
    } while (lines.next() && lines.end() < text_.size());
    reader_.seek(cut_.size);
    return true;
  }

  std::string_view text_;
  Arena arena_;
  JsonReader reader_;
  Layout layout_;
  bool skipBad_;
  Guess guess_;
  bool guessTried_ = false;
  Cut cut_;
};

}  // namespace

Cut cutJson(std::string_view text, const Layout& start, bool skipBad, Guess guess) {
  if (start.atTopLevel()) {
    const size_t boundary = lastDocumentBoundary(text);
    if (boundary != kNone && !mayEndInComment(text.substr(0, boundary))) return {boundary, start, true};
  }
  return Skimmer(text, start, skipBad, guess).run();
}

Guess guessElements(std::string_view block) {
  // Each wrong start lies in the block's first element, or in a string.
  constexpr int kMostTries = 64;
  size_t start = block.find('{');
  for (int tries = 0; start != kNone && tries < kMostTries; ++tries) {
    const size_t first = block.find_first_not_of(" \t\r\n", start + 1);
    const bool opensObject = first != kNone && block[first] == '"';
    const BracketScan scan =
        opensObject ? scanBrackets(block.substr(start, block.size() - start - 1), false) : BracketScan();
    if (scan.ranOut) return {start, scan.lastEnd != 0 ? start + scan.lastEnd : 0};
    start = block.find('{', start + std::max<size_t>(scan.lastEnd, 1));
  }
  return {};
}

}  // namespace mapfold
