#include <algorithm>
#include <array>
#include <vector>

#include "base/line_ends.hpp"
#include "input/chunks/chunker.hpp"
#include "input/chunks/lines.hpp"
#include "input/chunks/plain_text.hpp"
#include "input/format.hpp"

namespace mapfold {
namespace {

class TextCutter final : public Cutter {
 public:
  Cut cut(std::string_view text, Guess /*guess*/) override {
    if (text.ends_with('\r')) text.remove_suffix(1);  // an LF may follow
    return {afterLastLineEnd(text)};
  }
};

/// The first lines have the same number of tabs, or of commas or semicolons between names that the job reads.
bool looksLikeTable(std::string_view text, const RowLayout& layout) {
  constexpr size_t kLines = 5;
  std::vector<std::string_view> lines;
  for (size_t start = 0; start < text.size() && lines.size() < kLines;) {
    const size_t end = findLineEnd(text, start);
    lines.push_back(text.substr(start, end - start));
    start = nextLineStart(text, end);
  }
  const auto isRead = [&](std::string_view name) { return layout.childNamed(0, name).has_value(); };
  const auto isName = [](std::string_view name) { return !name.empty() && !isDigit(name[0]); };
  return lines.size() > 1 && !isRead("line") && std::ranges::any_of(std::string_view("\t,;"), [&](char separator) {
           const std::vector<std::string_view> names = split(lines[0], separator);
           const auto fits = [&](std::string_view line) { return split(line, separator).size() == names.size(); };
           if (names.size() < 2 || std::ranges::any_of(names, isRead)) return names.size() >= 2;
           return separator == '\t' && std::ranges::all_of(names, isName) && std::ranges::all_of(lines, fits);
         });
}

class TextParser final : public ChunkParser, ParserContext {
 public:
  explicit TextParser(const ParserContext& context) : ParserContext(context) {}

  void read() override {
    const std::string_view text = chunk.text;
    const ScanSettings& settings = chunker.settings();
    const bool isByName = settings.read.format == InputFormat::Auto && FileName(chunk.file->path).extension == ".txt";
    if (chunk.firstLine == 1 && isByName && !settings.lenient && looksLikeTable(text, batch.layout())) {
      throw Error(concat(chunk.file->name, " looks like a table: give ",
                         option("ReadOptions::format", "InputFormat::Csv"), " for its rows, or ",
                         option("ReadOptions::format", "InputFormat::Text"), " for its lines"));
    }
    const bool allText = isPlainText(text);
    for (size_t start = 0, number = 0; start < text.size(); ++number) {
      const size_t end = findLineEnd(text, start);
      std::string_view line = text.substr(start, end - start);
      start = nextLineStart(text, end);
      if (line.size() > chunker.settings().maxDocumentBytes)
        throw chunker.tooLarge(*chunk.file, chunk.firstLine + number);
      if (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
      if (allText || isPlainText(line)) {
        const Field field{"line", line};
        if (!batch.add(Value::objectOf(batch.arena().copyArray<Field>({&field, 1})), number)) return;
        continue;
      }
      const auto explain = [&] { return concat(locator.locate(number).toString(), ": ", explainNotText(line)); };
      if (!chunker.settings().read.skipBad) throw Error(explain());
      if (!batch.skip(explain)) return;
    }
  }
};

constexpr std::array<std::string_view, 1> kTextExtensions = {".txt"};

}  // namespace

constinit const Format kTextFormat = {
    .id = InputFormat::Text,
    .extensions = kTextExtensions,
    .unit = "line",
    .rank = 2,
    .isText = true,
    .isStored = false,
    .marksOffsets = false,
    .adviceForLarge = nullptr,
    .makeCutter = [](const InputFile&, const ScanSettings&) -> std::unique_ptr<Cutter> {
      return std::make_unique<TextCutter>();
    },
    .makeParser = [](const ParserContext& context) -> std::unique_ptr<ChunkParser> {
      return std::make_unique<TextParser>(context);
    },
};

}  // namespace mapfold
