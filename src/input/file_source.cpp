#include "input/file_source.hpp"

#include "base/option_names.hpp"
#include "input/json_chunk.hpp"
#include "input/lines.hpp"
#include "value/bson.hpp"

namespace mapfold {
namespace {

class FileReader final : public ChunkReader {
 public:
  explicit FileReader(Chunker& chunker)
      : chunker_(chunker), batch_(chunker.settings().paths, *this), json_(chunker, chunk_, *this, batch_) {}

  bool next() override {
    counted_ = {};
    return chunker_.next(chunk_);
  }
  uint64_t ticket() const override { return chunk_.ticket; }

  void read(DocumentSink& sink) override {
    if (chunk_.text.empty()) return;
    batch_.readChunk(sink, [this] {
      if (chunk_.file->format == InputFormat::Json) return json_.read();
      chunk_.file->format == InputFormat::Text ? readText() : readDump();
    });
  }

  /// A mark is an offset in JSON, and otherwise the number of a line or document in the chunk.
  Place locate(uint64_t mark) const override {
    if (chunk_.file->format == InputFormat::Json) {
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
  void readText() {
    const std::string_view text = chunk_.text;
    const auto isText = [](std::string_view bytes) {
      return isUtf8(bytes) && bytes.find('\0') == std::string_view::npos;
    };
    const bool allText = isText(text);
    for (size_t start = 0, number = 0; start < text.size(); ++number) {
      const size_t end = findLineEnd(text, start);
      std::string_view line = text.substr(start, end - start);
      start = nextLineStart(text, end);
      if (line.size() > chunker_.settings().maxDocumentBytes)
        throw chunker_.tooLarge(*chunk_.file, locate(number).line);
      if (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
      if (allText || isText(line)) {
        const Field field{"line", line};
        if (!batch_.add(Value::objectOf(batch_.arena().copyArray<Field>({&field, 1})), number)) return;
        continue;
      }
      const auto explain = [&] {
        const std::string cause =
            isUtf8(line) ? concat("a NUL byte: the line is damaged (see ", option("--skip-bad"), "), or needs ",
                                  option("--encoding", "utf-16le"))
                         : "the text is not UTF-8: name its encoding, such as " + option("--encoding", "windows-1252");
        return concat(locate(number).toString(), ": ", cause, ": ", printable(shortened(line)));
      };
      if (!chunker_.settings().read.skipBad) throw Error(explain());
      if (!batch_.skip(explain)) return;
    }
  }

  void readDump() {
    ByteReader bytes(chunk_.text);
    for (uint64_t number = 0; !bytes.atEnd(); ++number) {
      Value document;
      try {
        document = bson_.read(bytes, chunker_.settings().maxDocumentBytes);
      } catch (const Error& error) {
        throw Error(concat(locate(number).toString(), ": this BSON document cannot be read: ", error.what()));
      }
      if (!batch_.add(document, number)) return;
    }
  }

  struct Counted {
    size_t offset = 0;
    uint64_t lineEnds = 0;
  };

  Chunker& chunker_;
  Chunk chunk_;
  BatchBuilder batch_;
  JsonChunkParser json_;
  BsonReader bson_{batch_.arena()};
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
