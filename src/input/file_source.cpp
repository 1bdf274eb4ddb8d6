#include "input/file_source.hpp"

#include <map>

#include "input/chunks/lines.hpp"
#include "input/format.hpp"

namespace mapfold {
namespace {

class FileReader final : public ChunkReader {
 public:
  explicit FileReader(Chunker& chunker) : chunker_(chunker), batch_(chunker.settings().paths, *this) {}

  bool next() override {
    counted_ = {};
    return chunker_.next(chunk_);
  }
  uint64_t ticket() const override { return chunk_.ticket; }

  void read(DocumentSink& sink) override {
    if (chunk_.text.empty()) return;
    const Format& format = formatOf(chunk_.file->format);
    marksOffsets_ = format.marksOffsets;
    std::unique_ptr<ChunkParser>& parser = parsers_[format.id];
    if (parser == nullptr) parser = format.makeParser({chunker_, chunk_, *this, batch_});
    batch_.readChunk(sink, [&] { parser->read(); });
  }

  Place locate(uint64_t mark) const override {
    if (marksOffsets_) {
      // Counting on from the last mark keeps a job that locates every document linear.
      if (mark >= counted_.offset) {
        counted_.lineEnds += countLineEnds(chunk_.text.substr(counted_.offset, mark - counted_.offset));
      } else {
        counted_.lineEnds -= countLineEnds(chunk_.text.substr(mark, counted_.offset - mark));
      }
      counted_.offset = mark;
      mark = counted_.lineEnds;
    }
    return {chunk_.file->name, chunk_.file->collection, chunk_.firstLine + mark};
  }

 private:
  struct Counted {
    size_t offset = 0;
    uint64_t lineEnds = 0;
  };

  Chunker& chunker_;
  Chunk chunk_;
  BatchBuilder batch_;
  std::map<InputFormat, std::unique_ptr<ChunkParser>> parsers_;
  bool marksOffsets_ = false;
  mutable Counted counted_;
};

class FileSource final : public Source {
 public:
  FileSource(std::vector<InputFile> files, ScanSettings settings) : chunker_(std::move(files), std::move(settings)) {}

  std::unique_ptr<ChunkReader> reader() override { return std::make_unique<FileReader>(chunker_); }
  uint64_t mostChunks() const override { return chunker_.mostChunks(); }
  void stop() override { chunker_.stop(); }

 private:
  Chunker chunker_;
};

}  // namespace

std::unique_ptr<Source> openFiles(std::vector<InputFile> files, ScanSettings settings) {
  return std::make_unique<FileSource>(std::move(files), std::move(settings));
}

}  // namespace mapfold
