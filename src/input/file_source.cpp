#include "input/file_source.hpp"

#include <map>

#include "input/chunks/lines.hpp"
#include "input/csv/table.hpp"
#include "input/format.hpp"

namespace mapfold {
namespace {

class FileReader final : public ChunkReader {
 public:
  FileReader(Chunker& chunker, Table::Coverage& coverage)
      : chunker_(chunker), coverage_(coverage), batch_(chunker.settings().paths, *this) {}

  bool next() override {
    lines_.reset();
    if (chunker_.settings().table == nullptr) return chunker_.next(chunk_);
    ++coverage_.openChunks;
    if (chunker_.next(chunk_)) return true;
    --coverage_.openChunks;
    if (!coverage_.stopped) coverage_.reachedEnd = true;
    return false;
  }
  /// After a wrong guess the rest was still judged, so that the next attempt is the last.
  void finish() override {
    if (const Table* table = chunker_.settings().table; table != nullptr && table->isWrong()) throw wrongGuess();
  }
  uint64_t ticket() const override { return chunk_.ticket; }

  void read(DocumentSink& sink) override {
    if ((chunk_.text.empty() || readAll(sink)) && chunker_.settings().table != nullptr) --coverage_.openChunks;
  }

  /// False if the sink ended the chunk.
  bool readAll(DocumentSink& sink) {
    const Format& format = formatOf(chunk_.file->format);
    marksOffsets_ = format.marksOffsets;
    std::unique_ptr<ChunkParser>& parser = parsers_[format.id];
    if (parser == nullptr) parser = format.makeParser({chunker_, chunk_, *this, batch_});
    bool isWhole = false;
    batch_.readChunk(sink, [&] {
      parser->read();
      isWhole = batch_.flush();
    });
    return isWhole;
  }

  Place locate(uint64_t mark) const override {
    if (marksOffsets_) mark = lines_.endsBefore(chunk_.text, mark & ~kTotalsMark);
    return {chunk_.file->name, chunk_.file->collection, chunk_.firstLine + mark};
  }

 private:
  Chunker& chunker_;
  Table::Coverage& coverage_;
  Chunk chunk_;
  BatchBuilder batch_;
  std::map<InputFormat, std::unique_ptr<ChunkParser>> parsers_;
  bool marksOffsets_ = false;
  mutable LineCounter lines_;
};

class FileSource final : public Source {
 public:
  FileSource(InputFiles files, ScanSettings settings) : chunker_(std::move(files), std::move(settings)) {
    if (Table* table = chunker_.settings().table) table->watch(coverage_);
  }

  std::unique_ptr<ChunkReader> reader() override { return std::make_unique<FileReader>(chunker_, *coverage_); }
  uint64_t mostChunks() const override { return chunker_.mostChunks(); }
  void stop() override {
    coverage_->stopped = true;
    chunker_.stop();
  }

 private:
  Chunker chunker_;
  std::shared_ptr<Table::Coverage> coverage_ = std::make_shared<Table::Coverage>();
};

}  // namespace

std::unique_ptr<Source> readFiles(InputFiles files, ScanSettings settings) {
  return std::make_unique<FileSource>(std::move(files), std::move(settings));
}

}  // namespace mapfold
