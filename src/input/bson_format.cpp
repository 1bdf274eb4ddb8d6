#include <array>

#include "input/chunks/chunker.hpp"
#include "input/format.hpp"
#include "value/bson.hpp"

namespace mapfold {
namespace {

class BsonCutter final : public Cutter {
 public:
  explicit BsonCutter(size_t maxDocumentBytes) : maxDocumentBytes_(maxDocumentBytes) {}

  Cut cut(std::string_view bytes, Guess /*guess*/) override {
    constexpr size_t kEmptyDocument = 5;
    Cut found;
    for (; bytes.size() - found.size >= sizeof(uint32_t); ++found.documents) {
      const auto length = loadBytes<uint32_t>(bytes.data() + found.size);
      if (length < kEmptyDocument || length > maxDocumentBytes_) return {.size = bytes.size(), .fatal = true};
      if (length > bytes.size() - found.size) break;
      found.size += length;
    }
    return found;
  }

 private:
  size_t maxDocumentBytes_;
};

class BsonParser final : public ChunkParser, ParserContext {
 public:
  explicit BsonParser(const ParserContext& context) : ParserContext(context) {}

  void read() override {
    const size_t maxBytes = chunker.settings().maxDocumentBytes;
    ByteReader bytes(chunk.text);
    for (uint64_t number = 0; !bytes.atEnd(); ++number) {
      Value document;  // stays missing if the reader fills the row
      try {
        if (batch.wantsWhole()) {
          document = bson_.read(bytes, maxBytes);
        } else {
          bson_.readRow(bytes, maxBytes, batch.layout(), batch.nextRow());
        }
      } catch (const Error& error) {
        throw Error(concat(locator.locate(number).toString(), ": this BSON document cannot be read: ", error.what()));
      }
      if (!(document.exists() ? batch.add(document, number) : batch.addRow(number))) return;
    }
  }

 private:
  BsonReader bson_{batch.arena()};
};

constexpr std::array<std::string_view, 1> kBsonExtensions = {".bson"};

}  // namespace

constinit const Format kBsonFormat = {
    .id = InputFormat::Bson,
    .extensions = kBsonExtensions,
    .unit = "document",
    .rank = 0,
    .isText = false,
    .isStored = true,
    .marksOffsets = false,
    .adviceForLarge = nullptr,
    .makeCutter = [](const InputFile&, const ScanSettings& settings) -> std::unique_ptr<Cutter> {
      return std::make_unique<BsonCutter>(settings.maxDocumentBytes);
    },
    .makeParser = [](const ParserContext& context) -> std::unique_ptr<ChunkParser> {
      return std::make_unique<BsonParser>(context);
    },
};

}  // namespace mapfold
