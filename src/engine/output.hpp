#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/parallel.hpp"
#include "engine/runtime.hpp"
#include "mapfold/document.hpp"
#include "mapfold/skipped.hpp"

namespace mapfold {

/// Where a stage's documents go. They are encoded in parallel and written in order.
struct Output {
  enum class Encoding {
    Nothing,  ///< Only counted.
    JsonLines,
    TypedJsonLines,  ///< `JsonStyle::KeepTypes`
    Bson,
    Packed,  ///< For a spool, with each document's place.
  };

  Encoding encoding = Encoding::Nothing;
  /// Takes the next bytes, and the number of documents that end in them. Only JSON is ever cut inside a document.
  std::function<void(std::string_view bytes, uint64_t documents)> write{};
};

/// Appends a document in that encoding. `previousFile` is that of the packed document before it in `out`, if any.
void encodeDocument(Buffer& out, Output::Encoding encoding, Value document, const Place& place = {},
                    std::string_view previousFile = {});

/// Runs numbered tasks on several threads, and gives an output their documents as a serial run would: in order, up to
/// the limit, and with the first failure before the limit as the failure.
class OrderedOutput {
 public:
  /// One worker's end.
  class Writer {
   public:
    explicit Writer(OrderedOutput& shared) : shared_(shared) {}

    /// Runs `produce`, which calls `add`. False if there is no need for more tasks.
    bool runTask(uint64_t ticket, const std::function<void()>& produce);
    /// Runs `produce(ticket)` for this worker's share of the tickets below `count`. False if the output ended early.
    bool runTasks(size_t count, const std::function<void(size_t)>& produce);

    bool wantsPlaces() const { return shared_.output_.encoding == Output::Encoding::Packed; }
    /// These return false when the task can end early.
    bool add(Value document, const Place& place = {});
    /// Adds `{_id: key, value: value}`. `afterPiece` is called whenever a part of a huge array has been written.
    bool addResult(Value key, Value value, const std::function<void()>& afterPiece);
    void skip(const std::function<std::string()>& explain);

   private:
    struct SkippedLine {
      uint64_t documentsBefore;
      std::string message;
    };

    bool endDocument();
    bool drain();

    OrderedOutput& shared_;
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

  uint64_t written() const { return written_; }
  const Skipped& skipped() const { return skipped_; }

 private:
  const Runtime& runtime_;
  Output output_;
  uint64_t limit_;
  std::atomic<size_t> tickets_ = 0;
  Turnstile turns_;
  FirstError error_;
  uint64_t written_ = 0;
  Skipped skipped_;
};

}  // namespace mapfold
