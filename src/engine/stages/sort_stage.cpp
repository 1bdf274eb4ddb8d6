#include "engine/stages/sort_stage.hpp"

#include <queue>

#include "engine/checks/order_check.hpp"
#include "engine/exec/pass.hpp"
#include "engine/exec/spool.hpp"
#include "engine/exec/step.hpp"
#include "engine/shuffle/range_source.hpp"
#include "input/tables.hpp"
#include "query/mongo/sort_order.hpp"
#include "value/json/json_reader.hpp"
#include "value/json/json_writer.hpp"
#include "value/key.hpp"

namespace mapfold {
namespace {

struct Sorting {
  const Ordering& ordering;
  uint64_t limit;
  bool wantsPlaces;
  bool asLines;
  /// For each part: some document has a value there.
  std::vector<std::atomic<bool>> exists;
  OrderCheck check{ordering, limit};
  std::atomic<bool> any = false;
};

/// Makes each document an entry: its sort key and position are the group, and the document is the detail.
class SortingWorker final : public ScanWorker {
 public:
  SortingWorker(Sorting& sorting, Shuffle& shuffle, size_t workers)
      : sorting_(sorting),
        writer_(shuffle, workers),
        watch_(sorting.check),
        values_(sorting.exists.size()),
        bestBudget_(shuffle.runtime().bufferBytes()) {}

  void beginChunk(uint64_t ticket) override { position_ = ticket << 32; }
  void finish(JobFacts& /*facts*/) override {
    writer_.finish();
    watch_.finish();
  }

  void take(const Batch& batch) override {
    if (!sorting_.any) sorting_.any = true;
    for (const size_t row : batch.rows) add(batch.document(row));
  }

 private:
  void add(const Document& document) {
    try {
      sorting_.ordering.pick(document, values_.data());
    } catch (...) {
      rethrowAt(placeOf(document), "");
    }
    for (size_t i = 0; i < values_.size(); ++i) {
      if (!sorting_.exists[i].load(std::memory_order_relaxed) && values_[i].exists()) sorting_.exists[i] = true;
    }
    const bool isForCheck = watch_.add(values_);
    if (isPastBound(values_[0]) && !isForCheck) return;
    key_.clear();
    for (size_t i = 0; i < values_.size(); ++i) appendSortKey(key_, values_[i], sorting_.ordering.parts[i].descending);
    if (sorting_.ordering.tiesById) appendKey(key_, document["_id"]);
    // The last bit keeps the mark of a row of totals.
    key_.appendBigEndian((position_ += 2) + (document.mark() >= kTotalsMark ? 1 : 0));
    if (!mayBeWithinLimit() && !isForCheck) return;
    packed_.clear();
    if (sorting_.asLines) {
      appendJson(packed_, document);
    } else {
      arena_.reset();
      encodeDocument(packed_, Output::Encoding::Packed, completed(document, arena_),
                     sorting_.wantsPlaces ? document.place() : Place());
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
  bool mayBeWithinLimit() {
    constexpr size_t kOverhead = 80;
    if (sorting_.limit == 0) return true;
    if (best_.size() == sorting_.limit) {
      if (key_.view() > best_.top().first) return false;
      bestBytes_ -= best_.top().first.size() + kOverhead;
      best_.pop();
    }
    if (bestBytes_ < bestBudget_) {
      const bool isPlain = values_[0].type() == Type::Int32 || values_[0].type() == Type::Double;
      best_.emplace(key_.view(), isPlain ? std::optional(values_[0].asDouble()) : std::nullopt);
      bestBytes_ += key_.size() + kOverhead;
    }
    bound_ = best_.size() == sorting_.limit ? best_.top().second : std::nullopt;
    return true;
  }

  Sorting& sorting_;
  ShuffleWriter writer_;
  OrderCheck::Watch watch_;
  std::vector<Value> values_;
  uint64_t position_ = 0;
  Buffer key_;
  Buffer packed_;
  Arena arena_;
  /// Each key with its first part, if that is a plain number.
  std::priority_queue<std::pair<std::string, std::optional<double>>> best_;
  std::optional<double> bound_;
  size_t bestBytes_ = 0;
  size_t bestBudget_;
};

void checkOrder(const Sorting& sorting, Shuffle& shuffle) {
  OrderCheck::Reader reader(sorting.check);
  std::vector<Value> values(sorting.exists.size());
  Arena arena;
  uint64_t count = 0;
  for (MergedEntries entries = shuffle.read(); !entries.atEnd(); arena.reset()) {
    if (count++ % 1024 == 0) shuffle.runtime().interrupt.check();
    ByteReader packed(entries.take().key.detail());
    Place place;
    sorting.ordering.pick(
        sorting.asLines ? JsonReader(packed.rest(), arena).readValue() : decodeDocument(packed, arena, place),
        values.data());
    reader.add(values);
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
    ordering.parts.push_back({part.descending, part.text});
    ordering.paths.add(part.path);
  }
  return ordering;
}

std::unique_ptr<Source> sortStage(const Ordering& ordering, uint64_t limit, bool asLines, Opening opening) {
  auto shuffle = std::make_unique<Shuffle>(opening.run.runtime, std::vector{Column()}, opening.run.heldBytes());
  Sorting sorting{ordering, limit, opening.wanted.places, asLines,
                  std::vector<std::atomic<bool>>(ordering.parts.size())};
  scan(opening.run, *std::exchange(opening.input, nullptr),
       [&](size_t workers) { return std::make_unique<SortingWorker>(sorting, *shuffle, workers); });
  for (size_t i = 0; i < sorting.exists.size(); ++i) {
    const std::string& message = ordering.parts[i].ifNowhere;
    if (sorting.any && !message.empty() && !sorting.exists[i]) throw Error(message);
  }
  if (sorting.check.isOpen()) checkOrder(sorting, *shuffle);
  if (asLines) return readRanges(opening.run, std::move(shuffle), [] { return std::make_unique<LineReader>(); });
  return readRanges(opening.run, std::move(shuffle), [] { return std::make_unique<SortedReader>(); });
}

}  // namespace mapfold
