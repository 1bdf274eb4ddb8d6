#include "engine/group/group_stage.hpp"

#include "engine/exec/pass.hpp"
#include "engine/group/feeders.hpp"
#include "engine/group/key_reducer.hpp"
#include "engine/shuffle/range_source.hpp"
#include "input/tables.hpp"

namespace mapfold {
namespace {

class MapWorker final : public ScanWorker, private CountingContext<Context> {
 public:
  MapWorker(const GroupStage& stage, const MapStep& map, Shuffle& shuffle, size_t workers, size_t number,
            uint64_t firstPiece)
      : CountingContext(stage.functors().scope),
        number_(number),
        folder_(shuffle, workers, stage.plan(), *this, firstPiece),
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

class ResultReader final : public RangeReader {
 public:
  ResultReader(const Runtime& runtime, const GroupStage& stage, bool forResuming)
      : runtime_(runtime), reducer_(runtime, stage.functors(), stage.plan(), forResuming) {}

  void read(MergedEntries& entries, BatchBuilder& batch) override {
    while (!entries.atEnd()) {
      if (reducer_.facts.keys % 64 == 0) runtime_.interrupt.check();
      reducer_.reduceNext(entries);
      // A result lasts only until the next. A scalar is copied, and anything larger goes on at once.
      const Value result = reducer_.result();
      const bool isLast = result.size() != 0;
      const Value key = isLast ? reducer_.key() : deepCopy(reducer_.key(), batch.arena());
      const Values::Backing* backing = isLast ? reducer_.backing() : nullptr;
      if (backing != nullptr && !batch.flush()) return;
      if (!addResult(batch, key, result) || (isLast && !batch.flush(backing))) return;
    }
  }

  void finish(JobFacts& facts) override {
    reducer_.finish();
    facts.merge(reducer_.facts);
  }

 private:
  const Runtime& runtime_;
  KeyReducer reducer_;
};

}  // namespace

GroupStage::GroupStage(Functors functors, const std::function<MapStep(const ReducePlan&)>& map, bool forResuming)
    : functors_(std::move(functors)),
      plan_(functors_.reduce),
      map_(map                                ? map(plan_)
           : functors_.map.emitted != nullptr ? emitStep(functors_, plan_)
                                              : functorStep(functors_, plan_)),
      forResuming_(forResuming) {
  if (forResuming) plan_.checkResumable();
}

std::unique_ptr<Shuffle> GroupStage::newShuffle(const PlanRun& run) const {
  return std::make_unique<Shuffle>(run.runtime, plan_.columns(), run.heldBytes());
}

void GroupStage::mapInto(Shuffle& shuffle, PlanRun& run, Source& input, size_t number, uint64_t firstPiece) const {
  // A functor with state must not see a document twice.
  if (functors_.serial()) run.runtime.tables->commit();
  const auto makeWorker = [&](size_t workers) {
    return std::make_unique<MapWorker>(*this, map_, shuffle, workers, number, firstPiece);
  };
  scan(run, input, makeWorker, functors_.workerLimit());
}

std::unique_ptr<Source> GroupStage::reduceFrom(std::unique_ptr<Shuffle> shuffle, PlanRun& run, bool forResuming) const {
  const auto makeReader = [this, &run, forResuming] {
    return std::make_unique<ResultReader>(run.runtime, *this, forResuming);
  };
  return readRanges(run, std::move(shuffle), makeReader, functors_.workerLimit());
}

std::unique_ptr<Source> GroupStage::open(Opening opening) const {
  auto shuffle = newShuffle(opening.run);
  mapInto(*shuffle, opening.run, *opening.input, opening.number);
  opening.input.reset();
  return reduceFrom(std::move(shuffle), opening.run, forResuming_);
}

}  // namespace mapfold
