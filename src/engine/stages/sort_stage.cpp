#include "engine/stages/sort_stage.hpp"

#include <queue>

#include "engine/exec/pass.hpp"
#include "engine/exec/spool.hpp"
#include "engine/shuffle/range_source.hpp"
#include "engine/stages/sort_keys.hpp"
#include "query/mongo/sort_order.hpp"
#include "value/json/json_writer.hpp"

namespace mapfold {
namespace {

struct Sorting {
  const Ordering& ordering;
  uint64_t limit;
  bool wantsPlaces;
  bool asLines;
  SortKeys keys{ordering, limit};
};

/// Makes each document an entry: its sort key and position are the group, and the document is the detail.
class SortingWorker final : public ScanWorker {
 public:
  SortingWorker(Sorting& sorting, Shuffle& shuffle, size_t workers)
      : sorting_(sorting),
        writer_(shuffle, workers),
        keys_(sorting.keys),
        bestBudget_(shuffle.runtime().bufferBytes()) {}

  void beginChunk(uint64_t ticket) override { position_ = ticket << 32; }
  void finish(JobFacts& facts) override {
    writer_.finish();
    keys_.finish(facts);
  }

  void take(const Batch& batch) override {
    const auto compute = [this](const Batch& some) { return keys_.compute(some), true; };
    computeThenUse(batch, sorting_.ordering.label, compute, [this](const Batch& some, bool /*computed*/) {
      keys_.forEach(some, [&](size_t row, std::span<const Value> values, bool isForCheck) {
        if (isForCheck || !isPastBound(values[0])) add(some.document(row), values, isForCheck);
      });
      return true;
    });
  }

 private:
  void add(const Document& document, std::span<const Value> values, bool isForCheck) {
    key_.clear();
    keys_.append(key_, values, document);
    // The last bit keeps the mark of a row of totals.
    key_.appendBigEndian((position_ += 2) + (document.mark() >= kTotalsMark ? 1 : 0));
    if (!mayBeWithinLimit(values[0]) && !isForCheck) return;
    packed_.clear();
    if (sorting_.asLines) {
      appendJson(packed_, document);
    } else {
      encodeDocument(packed_, Output::Encoding::Packed, document, sorting_.wantsPlaces ? document.place() : Place());
    }
    writer_.append(key_.view(), 0, packed_.view());
  }

  /// Most of what is sorted for a top ten is a number, and needs no key to be ruled out.
  bool isPastBound(Value first) const {
    if (!bound_ || (first.type() != Type::Int32 && first.type() != Type::Double)) return false;
    const double number = first.type() == Type::Int32 ? static_cast<double>(first.bits()) : first.asDouble();
    return sorting_.ordering.parts[0].descending ? number < *bound_ : number > *bound_;
  }

  /// Keeps the worker's best keys, so that the first ten of a sort copy few documents.
  bool mayBeWithinLimit(Value first) {
    constexpr size_t kOverhead = 80;
    if (sorting_.limit == 0) return true;
    if (best_.size() == sorting_.limit) {
      if (key_.view() > best_.top().first) return false;
      bestBytes_ -= best_.top().first.size() + kOverhead;
      best_.pop();
    }
    if (bestBytes_ < bestBudget_) {
      const bool isPlain = first.type() == Type::Int32 || first.type() == Type::Double;
      best_.emplace(key_.view(), isPlain ? std::optional(first.asDouble()) : std::nullopt);
      bestBytes_ += key_.size() + kOverhead;
    }
    bound_ = best_.size() == sorting_.limit ? best_.top().second : std::nullopt;
    return true;
  }

  Sorting& sorting_;
  ShuffleWriter writer_;
  SortKeys::Worker keys_;
  uint64_t position_ = 0;
  Buffer key_;
  Buffer packed_;
  /// Each key with its first part, if that is a plain number.
  std::priority_queue<std::pair<std::string, std::optional<double>>> best_;
  std::optional<double> bound_;
  size_t bestBytes_ = 0;
  size_t bestBudget_;
};

void checkOrder(const Sorting& sorting, Shuffle& shuffle) {
  OrderCheck::Reader reader(sorting.keys.check);
  Arena arena;
  uint64_t count = 0;
  for (MergedEntries entries = shuffle.read(); !entries.atEnd(); arena.reset()) {
    if (count++ % 1024 == 0) shuffle.runtime().interrupt.check();
    reader.add(sorting.keys.read(entries.take().key.group(), arena));
  }
}

class LineReader final : public RangeReader {
 public:
  void read(MergedEntries& entries, BatchBuilder& batch) override {
    for (const Entry* entry : entries.takeRest()) {
      if (!batch.add(entry->key().detail(), 0)) return;
    }
    while (!entries.atEnd()) {
      if (!batch.add(batch.arena().copy(entries.take().key.detail()), 0)) return;
    }
  }
};

class SortedReader final : public RangeReader {
 public:
  void read(MergedEntries& entries, BatchBuilder& batch) override {
    for (uint64_t mark = 0; !entries.atEnd(); ++mark) {
      const MergedEntries::Taken entry = entries.take();
      ByteReader packed(entry.lasts ? entry.key.detail() : batch.arena().copy(entry.key.detail()));
      const Value document = decodeDocument(packed, batch.arena(), places_[mark % places_.size()]);
      const bool isTotals = (entry.key.group().back() & 1) != 0;
      if (!batch.add(document, isTotals ? mark | kTotalsMark : mark) || (isTotals && !batch.flush())) return;
    }
  }
  Place locate(uint64_t mark) const override { return places_[mark % places_.size()]; }

 private:
  std::array<Place, Batch::kMostRows> places_;
};

}  // namespace

Ordering Ordering::of(const SortOrder& order, std::string label, bool ofResults) {
  Ordering ordering{
      {}, {}, [order](Value document, Value* values) { order.pick(document, values); }, std::move(label), ofResults};
  for (const SortOrder::Part& part : order.parts()) {
    ordering.parts.push_back({part.descending, part.text, "", part.path});
    ordering.paths.add(part.path);
  }
  return ordering;
}

std::unique_ptr<Source> sortStage(const Ordering& ordering, uint64_t limit, bool asLines, Opening opening) {
  auto shuffle = std::make_unique<Shuffle>(opening.run.runtime, std::vector{Column()}, opening.run.heldBytes());
  Sorting sorting{ordering, limit, opening.wanted.places, asLines};
  scan(opening.run, *std::exchange(opening.input, nullptr),
       [&](size_t workers) { return std::make_unique<SortingWorker>(sorting, *shuffle, workers); });
  sorting.keys.judge();
  if (sorting.keys.check.isOpen()) checkOrder(sorting, *shuffle);
  if (asLines) return readRanges(opening.run, std::move(shuffle), [] { return std::make_unique<LineReader>(); });
  return readRanges(opening.run, std::move(shuffle), [] { return std::make_unique<SortedReader>(); });
}

}  // namespace mapfold
