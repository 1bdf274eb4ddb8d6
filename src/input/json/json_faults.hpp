#pragma once

#include <string>

#include "input/chunks/batch_builder.hpp"
#include "input/chunks/chunk.hpp"
#include "value/json/json_reader.hpp"

namespace mapfold {

/// Turns a fault in a chunk of JSON into an error, or into skipped lines.
class JsonFaults {
 public:
  JsonFaults(const Chunk& chunk, const Locator& locator, BatchBuilder& batch, bool skipBad)
      : chunk_(chunk), locator_(locator), batch_(batch), skipBad_(skipBad) {}

  /// `start` is that of the top-level document with the fault, or npos. If it returns, `reader` stands after the bad
  /// lines. False once the sink has ended the chunk.
  bool skipOrThrow(JsonReader& reader, size_t start, const SyntaxError& fault) const;

 private:
  std::string explain(const SyntaxError& fault, std::string_view text) const;
  std::string explainLine(size_t start, size_t end, const SyntaxError& fault) const;

  const Chunk& chunk_;
  const Locator& locator_;
  BatchBuilder& batch_;
  bool skipBad_;
};

}  // namespace mapfold
