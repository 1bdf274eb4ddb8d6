#include "engine/select.hpp"

#include <queue>

#include "engine/scan.hpp"
#include "engine/shuffle.hpp"
#include "engine/spool.hpp"
#include "value/failure.hpp"

namespace mapfold {
namespace {

class CopyingSink final : public DocumentSink {
 public:
  CopyingSink(const Filter& filter, OrderedOutput::Writer& writer) : filter_(filter), writer_(writer) {}

  bool take(const Batch& batch) override {
    return std::ranges::all_of(batch.rows, [&](size_t row) {
      const Document document = batch.document(row);
      if (!filter_.matchesAll() && !matchesAt(filter_, document, scratch_)) return true;
      return writer_.add(document, writer_.wantsPlaces() ? document.place() : Place());
    });
  }
  void skip(const std::function<std::string()>& explain) override { writer_.skip(explain); }

 private:
  const Filter& filter_;
  OrderedOutput::Writer& writer_;
  Arena scratch_;
};

Selected copyInOrder(const Runtime& runtime, Source& source, const Selection& selection, const Output& output) {
  OrderedOutput ordered(runtime, output, selection.limit);
  ordered.run(workersFor(runtime, source.mostChunks()), [&](OrderedOutput::Writer& writer) {
    const auto reader = source.reader();
    CopyingSink sink(selection.filter, writer);
    for (bool more = true; more;) {
      try {
        if (!reader->next()) return;
        more = writer.runTask(reader->ticket(), [&] { reader->read(sink); });
      } catch (...) {
        more = writer.runTask(reader->ticket(), [] { throw; });
      }
    }
    source.stop();
  });
  return {ordered.written(), ordered.skipped()};
}

/// Makes each document an entry: its sort key and position are the group, and the document is the detail.
class SortingWorker final : public ScanWorker {
 public:
  SortingWorker(Shuffle& shuffle, size_t workers, const Selection& selection, bool wantsPlaces)
      : writer_(shuffle, workers),
        selection_(selection),
        wantsPlaces_(wantsPlaces),
        bestBudget_(shuffle.runtime().bufferBytes()) {}

  void beginChunk(uint64_t ticket, const Locator& /*locator*/) override { ticket_ = ticket; }
  void endChunk() override {}
  void finish() override { writer_.finish(); }

  void take(const Document& document) override {
    key_.clear();
    try {
      selection_.order(document, key_);
    } catch (...) {
      rethrowAt(document.place().toString(), "");
    }
    key_.appendBigEndian(ticket_);
    key_.appendBigEndian(document.mark());
    if (!mayBeWithinLimit()) return;
    packed_.clear();
    encodeDocument(packed_, Output::Encoding::Packed, document, wantsPlaces_ ? document.place() : Place());
    writer_.append(key_.view(), 0, packed_.view());
  }

 private:
  /// Keeps the worker's best keys, so that `--sort --limit 10` copies few documents.
  bool mayBeWithinLimit() {
    constexpr size_t kStringOverhead = 64;
    if (selection_.limit == 0) return true;
    if (best_.size() == selection_.limit) {
      if (key_.view() > best_.top()) return false;
      bestBytes_ -= best_.top().size() + kStringOverhead;
      best_.pop();
    }
    if (bestBytes_ < bestBudget_) {
      best_.emplace(key_.view());
      bestBytes_ += key_.size() + kStringOverhead;
    }
    return true;
  }

  ShuffleWriter writer_;
  const Selection& selection_;
  bool wantsPlaces_;
  uint64_t ticket_ = 0;
  Buffer key_;
  Buffer packed_;
  std::priority_queue<std::string> best_;
  size_t bestBytes_ = 0;
  size_t bestBudget_;
};

Selected sortAndCopy(const Runtime& runtime, Source& source, const Selection& selection, const Output& output) {
  Shuffle shuffle(runtime, {Column()});
  const Skipped skipped = scan(runtime, source, selection.filter, false, [&](size_t workers) {
    return std::make_unique<SortingWorker>(shuffle, workers, selection, output.encoding == Output::Encoding::Packed);
  });

  const std::vector<KeyRange> ranges = shuffle.partition();
  OrderedOutput ordered(runtime, output, selection.limit);
  ordered.run(workersFor(runtime, ranges.size()), [&](OrderedOutput::Writer& writer) {
    Arena arena;
    writer.runTasks(ranges.size(), [&](size_t range) {
      for (MergedEntries entries = shuffle.read(ranges[range]); !entries.atEnd(); arena.reset()) {
        ByteReader packed(entries.take().key.detail());
        Place place;
        const Value document = decodeDocument(packed, arena, place);
        if (!writer.add(document, place)) return;
      }
    });
  });
  return {ordered.written(), skipped};
}

}  // namespace

Selected select(const Runtime& runtime, Source& source, const Selection& selection, const Output& output) {
  return (selection.order ? sortAndCopy : copyInOrder)(runtime, source, selection, output);
}

}  // namespace mapfold
