#include <array>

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

class TextParser final : public ChunkParser, ParserContext {
 public:
  explicit TextParser(const ParserContext& context) : ParserContext(context) {}

  void read() override {
    const std::string_view text = chunk.text;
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
