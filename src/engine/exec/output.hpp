#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/arena.hpp"
#include "base/bytes.hpp"
#include "base/parallel.hpp"
#include "engine/exec/runtime.hpp"
#include "input/source.hpp"
#include "mapfold/skipped.hpp"

namespace mapfold {

/// One worker's way to encode documents in a form of its own.
class Encoder {
 public:
  virtual ~Encoder() = default;
  /// False, with nothing appended, if what `out` has must be written first.
  virtual bool append(Buffer& out, Value document) = 0;
  /// Called after each write of its bytes, in the order of the output.
  virtual void wrote(size_t bytes) = 0;
};

/// Where a stage's documents go. They are encoded in parallel and written in order.
struct Output {
  enum class Encoding {
    Nothing,  ///< Only counted.
    JsonLines,
    TypedJsonLines,  ///< `JsonStyle::KeepTypes`
    Bson,
    Lines,   ///< Each document is text, and one line as it is.
    Own,     ///< By `makeEncoder`.
    Packed,  ///< For a spool, with each document's place.
  };

  Encoding encoding = Encoding::Nothing;
  /// Takes the next bytes, and the number of documents that end in them. Only JSON is ever cut inside a document.
  std::function<void(std::string_view bytes, uint64_t documents)> write{};
  std::function<std::unique_ptr<Encoder>()> makeEncoder{};
};

/// Appends a document in that encoding. `previousFile` is that of the packed document before it in `out`, if any.
void encodeDocument(Buffer& out, Output::Encoding encoding, Value document, const Place& place = {},
                    std::string_view previousFile = {});

/// A plain object with the fields that a partial one has, at any depth. Any other value as it is.
Value completed(Value value, Arena& arena);

/// Runs numbered tasks on several threads, and gives an output their documents as a serial run would: in order, up to
/// the limit, and with the first failure before the limit as the failure.
class OrderedOutput {
 public:
  /// One worker's end.
  class Writer final : public DocumentSink {
   public:
    explicit Writer(OrderedOutput& shared)
        : shared_(shared), encoder_(shared.output_.makeEncoder ? shared.output_.makeEncoder() : nullptr) {}

    /// Runs `produce`, which gives it documents. False if there is no need for more tasks.
    bool runTask(uint64_t ticket, const std::function<void()>& produce);

    bool take(const Batch& batch) override;
    void skip(const std::function<std::string()>& explain) override;

   private:
    struct SkippedLine {
      uint64_t documentsBefore;
      std::string message;
    };

    bool add(const Document& document);
    bool addInPieces(Value value, const Values::Backing& backing);
    bool endDocument(size_t mostBytes);
    bool leaveToOthers();
    bool drain();

    OrderedOutput& shared_;
    std::unique_ptr<Encoder> encoder_;
    uint64_t ticket_ = 0;
    Buffer bytes_;
    uint64_t documents_ = 0;
    std::vector<size_t> ends_;  ///< Of the documents, when there is a limit.
    std::vector<SkippedLine> skipped_;
    std::string previousFile_;
  };

  /// A limit of zero is none.
  OrderedOutput(const Runtime& runtime, Output output, uint64_t limit = 0)
      : runtime_(runtime), output_(std::move(output)), limit_(limit != 0 ? limit : UINT64_MAX) {}

  /// Runs `work(Writer&)` on each worker. The tickets of its tasks must have no gaps.
  void run(size_t workers, const std::function<void(Writer&)>& work);

  bool failed() const { return error_.any(); }
  uint64_t written() const { return written_; }
  const Skipped& skipped() const { return skipped_; }

 private:
  /// What a task that ended before its turn has left to be written.
  struct Left {
    Buffer bytes;
    uint64_t documents;
  };

  size_t mostHeldBytes() const { return std::min<size_t>(runtime_.bufferBytes(), 4 << 20); }
  bool write(uint64_t ticket, std::string_view bytes, uint64_t documents, Encoder* encoder);
  void endTurn();

  const Runtime& runtime_;
  Output output_;
  uint64_t limit_;
  Turnstile turns_;
  FirstError error_;
  uint64_t written_ = 0;
  Skipped skipped_;

  /// For the rest, and for the passing of turns.
  std::mutex mutex_;
  std::map<uint64_t, Left> left_;
  size_t leftBytes_ = 0;
  std::vector<Buffer> spare_;
};

}  // namespace mapfold
