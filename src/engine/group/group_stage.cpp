#include "engine/group/group_stage.hpp"

#include <algorithm>

#include "engine/exec/pass.hpp"
#include "engine/group/feeders.hpp"
#include "engine/group/key_reducer.hpp"
#include "engine/shuffle/range_source.hpp"
#include "input/tables.hpp"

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

class ResultReader final : public RangeReader {
 public:
  ResultReader(const Runtime& runtime, const Grouping& grouping, bool forResuming)
      : runtime_(runtime), grouping_(grouping), reducer_(runtime, grouping.functors(), grouping.plan(), forResuming) {}

  void read(MergedEntries& entries, BatchBuilder& batch) override {
    const bool emits = grouping_.plan().emits();
    bool more = true;
    const auto take = [&](Value key, Value result) { return more = pass(batch, key, result); };
    while (more && !entries.atEnd()) {
      if (reducer_.facts.keys % 64 == 0) runtime_.interrupt.check();
      reducer_.reduceNext(entries);
      if (emits) {
        reducer_.emitResults(runtime_.interrupt, take);
      } else {
        take(reducer_.key(), reducer_.result());
      }
    }
  }

  void finish(JobFacts& facts) override {
    reducer_.finish();
    facts.merge(reducer_.facts);
  }

 private:
  /// A result lasts only until the next. A small one is copied, and any other goes on at once.
  [[gnu::always_inline]] bool pass(BatchBuilder& batch, Value key, Value result) const {
    constexpr ptrdiff_t kMostCopied = 4 << 10;
    const Values::Backing* backing = reducer_.backing();
    if (ptrdiff_t room = kMostCopied; result.size() == 0 || fitsIn(result, room))
      return add(batch, deepCopy(key, batch.arena()), deepCopy(result, batch.arena()));
    return batch.flush() && add(batch, key, result) && batch.flush(backing);
  }

  bool add(BatchBuilder& batch, Value key, Value result) const {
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

std::unique_ptr<Source> Grouping::reduceFrom(std::unique_ptr<Shuffle> shuffle, PlanRun& run, bool forResuming) const {
  const auto makeReader = [this, &run, forResuming] {
    return std::make_unique<ResultReader>(run.runtime, *this, forResuming);
  };
  return readRanges(run, std::move(shuffle), makeReader, functors_.workerLimit());
}

std::unique_ptr<Source> Grouping::open(Opening opening) const {
  auto shuffle = newShuffle(opening.run);
  mapInto(*shuffle, opening.run, *opening.input, opening.number);
  opening.input.reset();
  return reduceFrom(std::move(shuffle), opening.run, forResuming_);
}

}  // namespace mapfold
