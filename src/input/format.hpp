#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "input/chunks/batch_builder.hpp"
#include "input/chunks/chunk.hpp"

/// All that the reading of files knows of a format: how to recognise, cut and parse it.
namespace mapfold {

class Chunker;

struct Cut {
  size_t size = 0;  ///< Zero: there is no such place yet.
  Layout layout{};  ///< What is open at the cut.
  /// The part must close all that it opens, and is at fault if it does not.
  bool whole = false;
  /// The part holds a fault that ends the job, so nothing after it is needed.
  bool fatal = false;
  /// How many the part holds, in a format with no lines.
  uint64_t documents = 0;
  /// A `Guess` would have made it quicker.
  bool wantsGuess = false;
};

/// Bytes that a worker took for whole items before its turn, not knowing what comes before them.
struct Guess {
  size_t start = 0;
  size_t end = 0;  ///< Zero: there is no guess.
};

/// The state of one file. It runs in the serial turn, so it looks at as few bytes as it can.
class Cutter {
 public:
  virtual ~Cutter() = default;
  /// Where a text that more will follow can be cut, so that the part before holds only whole documents. The text
  /// starts at the previous cut.
  virtual Cut cut(std::string_view text, Guess guess) = 0;
  /// The same where nothing may follow for long, so it leaves as little as it can.
  virtual Cut cutLate(std::string_view text) { return cut(text, {}); }
  /// Takes the place of `cut` for the text that ends the file.
  virtual void finish(std::string_view /*text*/) {}
  /// What is open at the previous cut.
  virtual Layout layout() const { return {}; }
  /// For another cutter to go on from the previous cut.
  virtual void save(Buffer& /*out*/) const {}
  virtual void load(ByteReader& /*in*/) {}
};

/// What one worker's parsers share.
struct ParserContext {
  const Chunker& chunker;
  const Chunk& chunk;
  const Locator& locator;
  BatchBuilder& batch;
};

class ChunkParser {
 public:
  virtual ~ChunkParser() = default;
  /// Adds the documents that the context's chunk holds now to its batch.
  virtual void read() = 0;
};

struct Format {
  InputFormat id;
  std::span<const std::string_view> extensions;
  /// What one document is called in it.
  std::string_view unit;
  /// Of a folder's files, those of the lowest rank are its data.
  int rank;
  /// It has an encoding and lines.
  bool isText;
  /// A database's collections may have it.
  bool isStored;
  /// A document's mark is its offset in the chunk, and otherwise its number there.
  bool marksOffsets;
  /// What to do about a document that is too large. It may be null.
  std::string (*adviceForLarge)();
  /// Runs on a block in parallel, if the cuts want it.
  Guess (*guess)(std::string_view block) = nullptr;
  std::unique_ptr<Cutter> (*makeCutter)(const InputFile& file, const ScanSettings& settings);
  std::unique_ptr<ChunkParser> (*makeParser)(const ParserContext& context);
};

extern const Format kJsonFormat;
extern const Format kBsonFormat;
extern const Format kCsvFormat;
extern const Format kTextFormat;

std::span<const Format> formats();
/// Not for `Auto`.
const Format& formatOf(InputFormat id);

}  // namespace mapfold
