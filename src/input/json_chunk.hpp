#pragma once

#include "input/chunker.hpp"
#include "input/indexed_parser.hpp"
#include "input/source.hpp"

namespace mapfold {

/// Turns chunks of JSON into documents, whose marks are their offsets. One serves one worker.
class JsonChunkParser {
 public:
  JsonChunkParser(const Chunker& chunker, const Chunk& chunk, const Locator& locator)
      : chunker_(chunker), chunk_(chunk), locator_(locator) {}

  /// Reads what the chunk holds now.
  void read(DocumentSink& sink);

 private:
  bool readItems(DocumentSink& sink, size_t& start);
  bool deliver(DocumentSink& sink, Value value, size_t start, size_t end);
  void skipOrThrow(DocumentSink& sink, size_t start, const SyntaxError& fault);
  std::string explain(const SyntaxError& fault, std::string_view text) const;
  std::string explainLine(size_t start, size_t end, const SyntaxError& fault);

  const Chunker& chunker_;
  const Chunk& chunk_;
  const Locator& locator_;
  Arena arena_;
  IndexedParser strict_{arena_};
  JsonReader relaxed_{{}, arena_};
  Layout layout_;
  bool indexed_ = false;
};

}  // namespace mapfold
