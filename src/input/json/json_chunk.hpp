#pragma once

#include "input/chunks/batch_builder.hpp"
#include "input/chunks/chunker.hpp"
#include "input/format.hpp"
#include "input/json/json_faults.hpp"
#include "input/json/shape_scan.hpp"

namespace mapfold {

/// Turns chunks of JSON into documents, whose marks are their offsets. One serves one worker.
class JsonChunkParser final : public ChunkParser {
 public:
  explicit JsonChunkParser(const ParserContext& context)
      : chunker_(context.chunker), chunk_(context.chunk), locator_(context.locator), batch_(context.batch) {}

  void read() override;

 private:
  bool readItems(size_t& start);

  const Chunker& chunker_;
  const Chunk& chunk_;
  const Locator& locator_;
  BatchBuilder& batch_;
  Arena& arena_ = batch_.arena();
  IndexedParser strict_{arena_, batch_.layout()};
  ShapeScan scan_{strict_, batch_};
  RecordKeys keys_{batch_};
  JsonReader relaxed_{{}, arena_};
  const bool skipBad_ = chunker_.settings().read.skipBad;
  JsonFaults faults_{chunk_, locator_, batch_, skipBad_};
  Layout layout_;
  bool indexed_ = false;
};

}  // namespace mapfold
