#include <array>

#include "base/option_names.hpp"
#include "input/format.hpp"
#include "input/json/json_chunk.hpp"
#include "input/json/splitter.hpp"

namespace mapfold {
namespace {

class JsonCutter final : public Cutter {
 public:
  explicit JsonCutter(const ReadOptions& read) : records_(parseRecordsPath(read.records)), skipBad_(read.skipBad) {}

  Cut cut(std::string_view text, Guess guess) override {
    Cut found = cutJson(text, layout_, skipBad_, guess);
    found.wantsGuess = found.layout.inList() || found.layout.isKeyed();
    if (found.size == 0) return found;
    layout_ = found.layout;
    layout_.before = text[found.size - 1];
    return found;
  }
  Cut cutLate(std::string_view text) override {
    Cut found = cut(text, {});
    if (found.fatal) return found;
    // The last document is still left. Its `}` ends it, unless the rest of its line could have it skipped.
    const std::string_view rest = text.substr(found.size);
    Buffer ended;
    ended.append(rest);
    ended.append(std::string_view(!skipBad_ && rest.ends_with('}') ? "\n" : ""));
    *ended.room(1) = '\0';
    if (const Cut more = cut(ended.view(), {}); more.size != 0)
      found = {.size = std::min(found.size + more.size, text.size()), .whole = more.whole, .fatal = more.fatal};
    if (layout_.atTopLevel() && text.ends_with('\n') && text.find_first_not_of(" \t\r\n", found.size) == kNone) {
      found.size = text.size();
      layout_.before = '\n';
    }
    return found;
  }
  Layout layout() const override { return layout_; }
  void save(Buffer& out) const override { layout_.save(out); }
  void load(ByteReader& in) override { layout_.load(in); }

 private:
  const std::vector<std::string> records_;
  Layout layout_{records_};
  bool skipBad_;
};

constexpr std::array<std::string_view, 3> kExtensions = {".json", ".jsonl", ".ndjson"};

}  // namespace

constinit const Format kJsonFormat = {
    .id = InputFormat::Json,
    .extensions = kExtensions,
    .unit = "document",
    .rank = 0,
    .isText = true,
    .isStored = true,
    .marksOffsets = true,
    .adviceForLarge =
        [] { return "if it wraps the documents, name their place with " + option("ReadOptions::records"); },
    .guess = guessElements,
    .makeCutter = [](const InputFile&, const ScanSettings& settings) -> std::unique_ptr<Cutter> {
      return std::make_unique<JsonCutter>(settings.read);
    },
    .makeParser = [](const ParserContext& context) -> std::unique_ptr<ChunkParser> {
      return std::make_unique<JsonChunkParser>(context);
    },
};

}  // namespace mapfold
