#pragma once

#include "input/batch_builder.hpp"
#include "input/chunker.hpp"
#include "input/shape_scan.hpp"

namespace mapfold {

/// Turns chunks of JSON into documents, whose marks are their offsets. One serves one worker.
class JsonChunkParser {
 public:
  JsonChunkParser(const Chunker& chunker, const Chunk& chunk, const Locator& locator, BatchBuilder& batch)
      : chunker_(chunker), chunk_(chunk), locator_(locator), batch_(batch) {}

  /// Reads what the chunk holds now.
  void read();

 private:
  bool readItems(size_t& start);
  bool skipOrThrow(size_t start, const SyntaxError& fault);
  std::string explain(const SyntaxError& fault, std::string_view text) const;
  std::string explainLine(size_t start, size_t end, const SyntaxError& fault);

  const Chunker& chunker_;
  const Chunk& chunk_;
  const Locator& locator_;
  BatchBuilder& batch_;
  Arena& arena_ = batch_.arena();
  IndexedParser strict_{arena_, batch_.layout()};
  ShapeScan scan_{strict_, batch_};
  JsonReader relaxed_{{}, arena_};
  Layout layout_;
  bool indexed_ = false;
};

}  // namespace mapfold
