#pragma once

#include <functional>
#include <memory>

#include "base/bytes.hpp"
#include "base/interrupt.hpp"
#include "input/chunks/layout.hpp"
#include "input/listing/files.hpp"
#include "mapfold/execution.hpp"
#include "value/path.hpp"

namespace mapfold {

class Cutter;
class Table;
class Tables;

/// For an input whose parts are read apart, and must agree on the types of CSV's columns.
struct SharedEvidence {
  /// If set, the source gives no documents, and this gets a line of what the cells of its part show.
  std::function<void(std::string_view line)> take{};
  /// Such lines, of all parts in order.
  std::string known{};
};

struct ScanSettings {
  ReadOptions read;
  size_t chunkBytes;
  size_t maxDocumentBytes;
  const Interrupt& interrupt;
  Tables& tables;
  std::function<void(const Progress&)> progress{};
  /// What the plan reads. The rest of each document is only validated.
  PathSet paths = PathSet::all();
  /// The job's limit, of which decoders and reading ahead take a share.
  uint64_t memory = 4 * uint64_t{maxDocumentBytes};
  SharedEvidence evidence{};

  // `Tables` sets these.
  Table* table = nullptr;
  /// No documents are made: cells are only reported to the table.
  bool onlyJudges = false;
  bool lenient = false;
};

/// Whole documents, lines or rows of one file.
struct Chunk {
  uint64_t ticket = 0;
  const InputFile* file = nullptr;
  std::string_view text;   ///< Followed by a NUL and `Buffer::kPadding`. May be empty.
  uint64_t firstLine = 1;  ///< For BSON, the first document's number.
  Layout layout;           ///< What is open at the start.
  bool whole = false;      ///< Nothing may be open at the end.
  /// The file's. It is still at work, so a parser may use only what the first cut has settled.
  std::shared_ptr<const Cutter> cutter;
  Buffer storage;
};

}  // namespace mapfold
