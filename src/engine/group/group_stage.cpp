#include "engine/group/group_stage.hpp"

#include <algorithm>

#include "engine/exec/pass.hpp"
#include "engine/group/key_reducer.hpp"
#include "engine/shuffle/range_source.hpp"
#include "input/tables.hpp"
#include "value/kept_value.hpp"

namespace mapfold {
namespace {

class MapWorker final : public ScanWorker, private CountingContext<Context> {
 public:
  MapWorker(const Grouping& grouping, const MapStep& map, Shuffle& shuffle, size_t workers, size_t number,
            uint64_t firstPiece)
      : CountingContext(grouping.functors().scope),
        number_(number),
        folder_(shuffle, workers, grouping.plan(), *this, firstPiece),
        feeder_(map.makeFeeder(folder_)) {
    folder_.endChunk();
  }

  void beginChunk(uint64_t ticket) override { folder_.beginChunk(ticket_ = ticket); }
  void sample(Value document) override { findings_.sample(document, ticket_); }
  void endChunk() override { folder_.endChunk(); }

  void take(const Batch& batch) override {
    refuseTotals(batch);
    facts.input += batch.rows.size();
    facts.emits += feeder_->feed(batch);
  }

  void finish(JobFacts& total) override {
    folder_.beginLastPiece();
    findings_.documents = facts.input;
    feeder_->finish(facts, findings_);
    folder_.endChunk();
    folder_.finish();
    facts.oddKeys = folder_.sawOddKey();
    facts.findings[number_] = std::move(findings_);
    total.merge(facts);
  }

 private:
  size_t number_;
  uint64_t ticket_ = 0;
  KeyFolder folder_;
  std::unique_ptr<Feeder> feeder_;
  Findings findings_;
};

/// Takes the value's size from `room`. False if that is not enough.
bool fitsIn(Value value, ptrdiff_t& room) {
  room -= static_cast<ptrdiff_t>(sizeof(Field) + value.size());
  if (value.isArray())
    return room > 0 && std::ranges::all_of(value.elements(), [&](Value each) { return fitsIn(each, room); });
  if (!value.isObject()) return room > 0;
  return room > 0 && std::ranges::all_of(value.fields(), [&](const Field& field) { return fitsIn(field.value, room); });
}

bool isSmall(Value value) {
  ptrdiff_t room = 4 << 10;
  return fitsIn(value, room);
}

/// Most keys are text with no escape.
inline Value readWholeKey(std::string_view bytes, Arena& arena) {
  if (bytes[0] == key_detail::tagOf(Type::String)) {
    // The text's own end, and the zeros after it, are no 1.
    uint64_t ones = 0;
    for (size_t at = 0; at < bytes.size(); at += 8) {
      const uint64_t word = loadBytes<uint64_t>(bytes.data() + at) ^ kEveryByte;
      ones |= (word - kEveryByte) & ~word;
    }
    if ((ones & 0x80 * kEveryByte) == 0) return std::string_view(bytes.data() + 1, bytes.size() - 2);
  }
  ByteReader reader(bytes);
  return readKey(reader, arena);
}

class ResultReader final : public RangeReader {
 public:
  ResultReader(const Runtime& runtime, const Grouping& grouping, bool forResuming)
      : runtime_(runtime), grouping_(grouping), reducer_(runtime, grouping.functors(), grouping.plan(), forResuming) {}

  void read(MergedEntries& entries, BatchBuilder& batch) override {
    if (grouping_.plan().onlyFolds() && !readWhole(entries.takeRest(true), batch)) return;
    const KeyReducer::Take take = [&](Value key, Value result) {
      return pass(batch, deepCopy(key, batch.arena()), result);
    };
    for (bool more = true; more && !entries.atEnd();) more = reducer_.reduceSome(entries, take);
  }

  void finish(JobFacts& facts) override {
    reducer_.finish();
    facts.merge(reducer_.facts);
  }

 private:
  /// A result lasts only until the next. A small one is copied, and any other goes on at once.
  [[gnu::always_inline]] bool pass(BatchBuilder& batch, Value key, Value result) const {
    if (result.size() == 0) return add(batch, key, result);
    if (isSmall(result)) return add(batch, key, deepCopy(result, batch.arena()));
    return add(batch, key, result) && batch.flush(reducer_.backing());
  }

  /// For groups that are one entry each, with no merge in between.
  bool readWhole(std::span<Entry* const> groups, BatchBuilder& batch) {
    constexpr size_t kAhead = 8;
    constexpr size_t kMostHeld = 32 << 10;
    const std::vector<ReducePlan::Leaf>& leaves = grouping_.plan().leaves();
    const bool spreads = grouping_.spreadsFields() &&
                         std::ranges::all_of(leaves, [](const auto& leaf) { return leaf.path.size() == 1; });
    const bool isBare =
        !grouping_.spreadsFields() && leaves[0].path.empty() && !partsOf(grouping_.functors().finalize).make;
    const bool keepsValues = grouping_.plan().ordered() && leaves[0].accumulator->size() >= sizeof(void*);
    for (size_t i = 0; i < groups.size(); ++i) {
      if (i % 64 == 0) runtime_.interrupt.check();
      __builtin_prefetch(groups[std::min(i + 2 * kAhead, groups.size() - 1)]);
      if (keepsValues) prefetchPointee(groups[std::min(i + kAhead, groups.size() - 1)]->state(), 63);
      Arena& arena = batch.arena();
      const Value key = readWholeKey(groups[i]->key().bytes, arena);
      if (!spreads && !isBare) {
        if (!pass(batch, key, reducer_.reduceFolded(key, groups[i]->state()))) return false;
        continue;
      }
      const std::span<Field> fields = arena.allocateArray<Field>(1 + leaves.size());
      fields[0] = {"_id", key};
      std::optional<KeptValue::Home> home;
      if (keepsValues) home.emplace(arena);
      for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
        OwnedValue result = finishLeaf(leaves[leaf], groups[i]->state(), key);
        fields[leaf + 1].name = isBare ? std::string_view("value") : leaves[leaf].path[0].name.text();
        if (result.size() != 0) heldBytes_ += sizeof result + result.heapBytes();
        fields[leaf + 1].value =
            result.size() == 0 ? nullIfMissing(result) : view(held_.emplace_back(std::move(result)));
      }
      home.reset();
      ++reducer_.facts.keys;
      if (!batch.add(Value::objectOf(fields), 0)) return false;
      if (heldBytes_ < kMostHeld) continue;
      if (!batch.flush()) return false;
      held_.clear();
      heldBytes_ = 0;
    }
    return true;
  }

  [[gnu::always_inline]] bool add(BatchBuilder& batch, Value key, Value result) const {
    if (!grouping_.spreadsFields()) return addResult(batch, key, result);
    const std::span<const Field> own = result.isObject() ? result.fields() : std::span<const Field>();
    const std::span<Field> fields = batch.arena().allocateArray<Field>(1 + own.size());
    fields[0] = {"_id", key};
    for (size_t i = 0; i < own.size(); ++i)
      fields[i + 1] = {own[i].name, own[i].value.exists() ? own[i].value : Value(nullptr)};
    return batch.add(Value::objectOf(fields), 0);
  }

  const Runtime& runtime_;
  const Grouping& grouping_;
  KeyReducer reducer_;
  /// The results that the batch points into.
  std::vector<OwnedValue> held_;
  size_t heldBytes_ = 0;
};

}  // namespace

Grouping::Grouping(Functors functors, bool forResuming)
    : functors_(std::move(functors)),
      plan_(functors_.reduce),
      map_(partsOf(functors_.map).emitted != nullptr ? emitStep(functors_, plan_) : functorStep(functors_, plan_)),
      forResuming_(forResuming) {
  if (forResuming) plan_.checkResumable();
}

Grouping::Grouping(Functors functors, MapStep map)
    : functors_(std::move(functors)), plan_(functors_.reduce), map_(std::move(map)), spreadsFields_(true) {}

std::unique_ptr<Shuffle> Grouping::newShuffle(const PlanRun& run) const {
  return std::make_unique<Shuffle>(run.runtime, plan_.columns(), run.heldBytes());
}

void Grouping::mapInto(Shuffle& shuffle, PlanRun& run, Source& input, size_t number, uint64_t firstPiece) const {
  // A functor with state must not see a document twice.
  if (functors_.serial()) run.runtime.tables->commit();
  const auto makeWorker = [&](size_t workers) {
    return std::make_unique<MapWorker>(*this, map_, shuffle, workers, number, firstPiece);
  };
  scan(run, input, makeWorker, functors_.workerLimit());
}

std::unique_ptr<Source> Grouping::reduceFrom(std::unique_ptr<Shuffle> shuffle, PlanRun& run, bool forResuming,
                                             bool inAnyOrder) const {
  const auto makeReader = [this, &run, forResuming] {
    return std::make_unique<ResultReader>(run.runtime, *this, forResuming);
  };
  return readRanges(run, std::move(shuffle), makeReader, functors_.workerLimit(), inAnyOrder);
}

std::unique_ptr<Source> Grouping::open(Opening opening, bool inAnyOrder) const {
  auto shuffle = newShuffle(opening.run);
  mapInto(*shuffle, opening.run, *opening.input, opening.number);
  opening.input.reset();
  return reduceFrom(std::move(shuffle), opening.run, forResuming_, inAnyOrder);
}

}  // namespace mapfold
