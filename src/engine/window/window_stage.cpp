#include "engine/window/window_stage.hpp"

#include <algorithm>
#include <deque>

#include "base/option_names.hpp"
#include "engine/exec/gathering.hpp"
#include "engine/exec/pass.hpp"
#include "engine/shuffle/range_source.hpp"
#include "engine/stages/reshaping.hpp"
#include "engine/stages/sort_keys.hpp"
#include "engine/window/first_rows.hpp"
#include "input/tables.hpp"
#include "value/packed.hpp"

// Each document is an entry. Its group is the partition's key. Its detail is its sort key and position, then its
// *row*, then the size of that. A row is the value that it sorts by, each output's input, and then its *rest*: a number
// for its file and flags, its line, and the document. Of that, only the values of the wanted fields may be there.

namespace mapfold {
namespace {

enum RowFlag : uint64_t { kHasOnlyValues = 1, kIsTotals = 2, kFileStep = 4 };

/// What the workers of both halves share.
struct WindowRun {
  WindowRun(const Windowing& planned, const Opening& opening)
      : windowing(planned), label(opening.label), wantsPlaces(opening.wanted.places), keys(planned.order, 0) {
    const PathSet passed = planned.passesOn(opening.wanted.paths);
    isWhole = planned.setter || passed.isAll();
    for (const PathSet::Branch& branch : passed.branches()) fields.emplace_back(branch.name);
    for (size_t i = 0; i < planned.outputs.size(); ++i) names.push_back(Windowing::nameOf(i));
  }

  const Windowing& windowing;
  const std::string& label;
  const bool wantsPlaces;
  SortKeys keys;
  bool isWhole;
  std::vector<PathStep> fields;
  std::vector<std::string> names;
  std::mutex mutex;
  /// Each with its collection.
  std::deque<std::pair<std::string, std::string>> files{1};
};

class RowWriter final : public ScanWorker {
 public:
  RowWriter(WindowRun& shared, Shuffle& shuffle, size_t workers)
      : shared_(shared),
        windowing_(shared.windowing),
        keys_(shared.keys),
        per_(windowing_.per),
        inputs_(windowing_.inputs),
        writer_(shuffle, workers),
        first_(writer_, windowing_.outputs.empty() ? windowing_.keeps : 0,
               std::min(shuffle.runtime().bufferBytes(), kMostForFirstRows)),
        columns_(windowing_.setter ? windowing_.outputs.size() : 0) {}

  void beginChunk(uint64_t ticket) override { position_ = ticket << 32; }
  void finish(JobFacts& facts) override {
    first_.flush();
    writer_.finish();
    keys_.finish(facts);
    if (per_) per_->reportPaths(facts, windowing_.order.reporting);
    if (inputs_) inputs_->reportPaths(facts, windowing_.order.reporting);
  }

  void take(const Batch& batch) override {
    const auto computeKeys = [this](const Batch& some) { return per_ ? (per_->compute(some), true) : false; };
    const auto computeInputs = [this](const Batch& some) {
      arena_.reset();
      if (inputs_) inputs_->compute(some);
      for (size_t i = 0; i < columns_.size(); ++i) columns_[i] = windowing_.outputs[i].evaluate(some, arena_);
      return windowing_.partitionBy ? windowing_.partitionBy->evaluate(some, arena_) : ValueColumn{&kNoKey, 0};
    };
    computeThenUse(batch, perLabel_, computeKeys, [&](const Batch& keyed, bool /*hasPer*/) {
      return computeThenUse(keyed, shared_.label, computeInputs, [this](const Batch& some, ValueColumn keys) {
        keys_.forEach(some, [&](size_t row, std::span<const Value> order, bool isForCheck) {
          placed(some, row, shared_.label, [&] { add(some.document(row), row, keys[row], order, isForCheck); });
        });
        return true;
      });
    });
  }

 private:
  /// Past it, a look-up misses the cache, and costs as much as the shuffle does.
  static constexpr size_t kMostForFirstRows = 8 << 20;
  static inline const Value kNoKey = nullptr;

  void add(const Document& document, size_t row, Value key, std::span<const Value> order, bool isForCheck) {
    if (key.isArray()) throw Error(concat("partitionBy gives ", describe(key), ": $unwind it, or put it in an object"));
    group_.clear();
    for (const Value part : per_ ? (*per_)[row] : std::span<const Value>(&key, 1)) appendKey(group_, part);
    detail_.clear();
    keys_.append(detail_, order, document);
    detail_.appendBigEndian(position_++);
    if (!isForCheck && !first_.wants(group_.view(), detail_.view())) return;
    const size_t start = detail_.size();
    if (windowing_.readsOrder) {
      const bool byFirst = order.size() == 1 || (windowing_.setter && !order.empty());
      pack(detail_, byFirst ? nullIfMissing(order[0]) : Value::fromBytes(Type::Binary, orderBytes(order)));
    }
    for (const ValueColumn& column : columns_) pack(detail_, column[row]);
    for (const Value input : inputs_ ? (*inputs_)[row] : std::span<const Value>()) pack(detail_, input);
    appendRest(document);
    detail_.appendRaw(static_cast<uint32_t>(detail_.size() - start));
    isForCheck ? writer_.append(group_.view(), 0, detail_.view()) : first_.add(group_.view(), detail_.view());
  }

  std::string_view orderBytes(std::span<const Value> order) {
    tie_.clear();
    for (const Value part : order) appendSortKey(tie_, part, false);
    return tie_.view();
  }

  void appendRest(const Document& document) {
    const Place place = shared_.wantsPlaces ? document.place() : Place();
    if (place.line != 0 && (file_ == 0 || place.file != fileName_)) {
      const std::lock_guard lock(shared_.mutex);
      file_ = shared_.files.size();
      fileName_ = shared_.files.emplace_back(place.file, place.collection).first;
    }
    const bool hasOnlyValues = !shared_.isWhole && document.isObject();
    detail_.appendVarint((place.line != 0 ? file_ * kFileStep : 0) + (hasOnlyValues ? uint64_t{kHasOnlyValues} : 0) +
                         (document.mark() >= kTotalsMark ? uint64_t{kIsTotals} : 0));
    detail_.appendVarint(place.line);
    if (!hasOnlyValues)
      return pack(detail_, windowing_.setter ? editable(document, arena_) : completed(document, arena_));
    for (const PathStep& field : shared_.fields) pack(detail_, completed(field.fieldOf(document), arena_));
  }

  WindowRun& shared_;
  const Windowing& windowing_;
  const std::string perLabel_ = option("--per");
  SortKeys::Worker keys_;
  std::optional<OptionValues> per_;
  std::optional<OptionValues> inputs_;
  ShuffleWriter writer_;
  FirstRows first_;
  std::vector<ValueColumn> columns_;
  uint64_t position_ = 0;
  uint64_t file_ = 0;
  std::string_view fileName_;
  Buffer group_;
  Buffer detail_;
  Buffer tie_;
  Arena arena_;
};

class PartitionReader final : public RangeReader {
 public:
  PartitionReader(std::shared_ptr<const WindowRun> shared, const Runtime& runtime)
      : shared_(std::move(shared)),
        windowing_(shared_->windowing),
        width_(windowing_.outputs.size() + (windowing_.readsOrder ? 2 : 1)),
        keeps_(windowing_.keeps != 0 ? windowing_.keeps : UINT64_MAX),
        checksOrder_(shared_->keys.check.isOpen()),
        runtime_(runtime),
        rows_(runtime, runtime.bufferBytes()) {
    for (const WindowOutput& output : windowing_.outputs) functions_.push_back(output.make());
  }

  void read(MergedEntries& entries, BatchBuilder& batch) override {
    rows_.clear();
    for (std::span<Entry* const> held = entries.takeRest(); !held.empty() || !entries.atEnd();) {
      // Small partitions share a batch, whose values may lie here.
      if (rows_.bytes() > kMostHeld || rows_.backing() != nullptr) {
        if (!batch.flush()) return;
        rows_.clear();
      }
      const size_t start = rows_.size();
      held.empty() ? gather(entries) : gather(held);
      if (!addDocuments(rows_.values().subspan(start), batch)) return;
    }
  }

  Place locate(uint64_t mark) const override {
    const auto [file, line] = places_[mark % places_.size()];
    return {shared_->files[file].first, shared_->files[file].second, line};
  }

 private:
  /// Between two looks at the interrupt, and two drops of the pages of a partition that has left memory.
  static constexpr size_t kRowsPerPause = 1024;
  static constexpr size_t kMostHeld = 32 << 10;

  // These two take the entries of one partition.
  void gather(std::span<Entry* const>& held) {
    constexpr size_t kAhead = 8;
    const std::string_view group = held[0]->key().group();
    size_t count = 0;
    for (; count < held.size() && held[count]->key().group() == group; ++count) {
      __builtin_prefetch(held[std::min(count + kAhead, held.size() - 1)]);
      gatherRow(held[count]->key().detail(), count, true);
    }
    held = held.subspan(count);
  }
  void gather(MergedEntries& entries) {
    group_.assign(entries.peek().group());
    for (size_t count = 0; !entries.atEnd() && entries.peek().group() == group_; ++count)
      gatherRow(entries.take().key.detail(), count, false);
  }

  void gatherRow(std::string_view detail, size_t count, bool lasts) {
    if (++gathered_ % kRowsPerPause == 0) runtime_.interrupt.check();
    if (checksOrder_) {
      if (count == 0) order_.emplace(shared_->keys.check, functions_.empty() ? windowing_.keeps : 0);
      scratch_.reset();
      order_->add(shared_->keys.read(detail, scratch_));
    }
    if (count >= keeps_ && functions_.empty()) return;
    const size_t end = detail.size() - sizeof(uint32_t);
    const size_t size = loadBytes<uint32_t>(detail.data() + end);
    ByteReader row(lasts ? detail.substr(end - size, size) : rows_.arena().copy(detail.substr(end - size, size)));
    for (size_t i = 1; i < width_; ++i) rows_.add(unpack(row, rows_.arena()));
    rows_.add(Value::fromBytes(Type::Binary, row.rest()));
  }

  Value readDocument(ByteReader& rest, uint64_t flags, Arena& arena) const {
    if ((flags & kHasOnlyValues) == 0) return unpack(rest, arena);
    const std::span<Field> fields = arena.allocateArray<Field>(shared_->fields.size());
    size_t count = 0;
    for (const PathStep& field : shared_->fields) {
      fields[count] = {field.name.text(), unpack(rest, arena)};
      count += fields[count].value.exists() ? 1 : 0;
    }
    return Value::objectOf(fields.first(count));
  }

  Value withOutputs(Value document, Partition partition, size_t row, Arena& arena) {
    const std::span<Value> outputs = arena.allocateArray<Value>(functions_.size());
    for (size_t i = 0; i < outputs.size(); ++i, ++partition.inputs.first)
      outputs[i] = functions_[i]->at(partition, row, arena);
    if (windowing_.setter) return windowing_.setter->build(document, outputs.data(), arena);
    // An error names a result by its key.
    const bool hasKey = windowing_.order.ofResults;
    const std::span<Field> fields = arena.allocateArray<Field>(outputs.size() + (hasKey ? 2 : 1));
    fields[0] = {Windowing::kRow, document};
    for (size_t i = 0; i < outputs.size(); ++i) fields[i + 1] = {shared_->names[i], nullIfMissing(outputs[i])};
    if (hasKey) fields.back() = {"_id", document["_id"]};
    return Value::objectOf(fields);
  }

  bool addDocuments(std::span<const Value> values, BatchBuilder& batch) {
    const Partition partition{values.size() / width_,
                              {values.data(), width_},
                              {values.data() + (windowing_.readsOrder ? 1 : 0), width_},
                              rows_};
    for (size_t row = 0; row < std::min<uint64_t>(partition.size, keeps_); ++row) {
      if (row % kRowsPerPause == kRowsPerPause - 1) rows_.dropPages();
      ByteReader rest(values[(row + 1) * width_ - 1].bytes());
      const uint64_t flags = rest.varint();
      places_[++mark_ % places_.size()] = {flags / kFileStep, rest.varint()};
      Value document = readDocument(rest, flags, batch.arena());
      try {
        if (windowing_.setter || !functions_.empty()) document = withOutputs(document, partition, row, batch.arena());
      } catch (...) {
        rethrowAt(placeOf(Document(document, this, mark_)), shared_->label);
      }
      const bool isTotals = (flags & kIsTotals) != 0;
      if (!batch.add(document, isTotals ? mark_ | kTotalsMark : mark_) || (isTotals && !batch.flush())) return false;
      if (mark_ % Batch::kMostRows == 0) runtime_.interrupt.check();
    }
    return true;
  }

  const std::shared_ptr<const WindowRun> shared_;
  const Windowing& windowing_;
  const size_t width_;
  const uint64_t keeps_;
  const bool checksOrder_;
  const Runtime& runtime_;
  std::vector<std::unique_ptr<WindowFunction>> functions_;
  std::optional<OrderCheck::Reader> order_;
  std::string group_;
  Gathering rows_;
  Arena scratch_;
  uint64_t gathered_ = 0;
  uint64_t mark_ = 0;
  /// A file's number and a line.
  std::array<std::pair<uint64_t, uint64_t>, Batch::kMostRows> places_{};
};

}  // namespace

PathSet Windowing::passesOn(const PathSet& wanted) const {
  if (!wraps()) return setter ? setter->reads(wanted) : wanted;
  const PathSet* ofRow = wantedOf(wanted, kRow);
  PathSet passed = ofRow != nullptr ? *ofRow : PathSet();
  if (order.ofResults) passed.add(splitPath("_id"));
  return passed;
}

std::unique_ptr<Source> windowStage(const Windowing& windowing, Opening opening) {
  PlanRun& run = opening.run;
  const auto shared = std::make_shared<WindowRun>(windowing, opening);
  auto shuffle = std::make_unique<Shuffle>(run.runtime, std::vector{Column()}, run.heldBytes());
  scan(run, *std::exchange(opening.input, nullptr),
       [&](size_t workers) { return std::make_unique<RowWriter>(*shared, *shuffle, workers); });
  shared->keys.judge();
  return readRanges(run, std::move(shuffle),
                    [shared, &run] { return std::make_unique<PartitionReader>(shared, run.runtime); });
}

}  // namespace mapfold
