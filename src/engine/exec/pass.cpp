#include "engine/exec/pass.hpp"

#include <map>

#include "base/parallel.hpp"
#include "engine/exec/step.hpp"

namespace mapfold {
namespace {

class WorkerSink final : public DocumentSink {
 public:
  explicit WorkerSink(ScanWorker& worker) : worker_(worker) {}

  void read(ChunkReader& reader) {
    worker_.beginChunk(ticket_ = reader.ticket());
    reader.read(*this);
    worker_.endChunk();
  }

  bool take(const Batch& batch) override {
    worker_.take(batch);
    return true;
  }
  void sample(Value document) override { worker_.sample(document); }
  void skip(const std::function<std::string()>& explain) override {
    if (skipped++ < Skipped::kShown) firstSkipped.emplace(ticket_, explain());
  }

  uint64_t skipped = 0;
  std::multimap<uint64_t, std::string> firstSkipped;

 private:
  ScanWorker& worker_;
  uint64_t ticket_ = 0;
};

/// Moves the mark of a row of totals into its line.
class TotalsStep final : public Step, private Locator {
 public:
  bool take(const Batch& batch, DocumentSink& next) override {
    if (batch.rows.empty() || batch.marks[batch.rows.back()] < kTotalsMark) return next.take(batch);
    Batch noted = batch;
    input_ = std::exchange(noted.locator, static_cast<const Locator*>(this));
    return next.take(noted);
  }

 private:
  Place locate(uint64_t mark) const override {
    Place place = input_->locate(mark);
    if (mark >= kTotalsMark) place.line |= Spool::kTotalsLine;
    return place;
  }

  const Locator* input_ = nullptr;
};

}  // namespace

void scan(PlanRun& run, Source& source, const std::function<std::unique_ptr<ScanWorker>(size_t workers)>& makeWorker,
          size_t mostWorkers) {
  const size_t workers = std::min(mostWorkers, workersFor(run.runtime, source.mostChunks()));
  FirstError error;
  std::mutex mutex;
  JobFacts lines;
  std::multimap<uint64_t, std::string> firstSkipped;
  runWorkers(workers, [&] {
    std::unique_ptr<ChunkReader> reader;
    try {
      const auto leave = run.runtime.enterWorker();
      reader = source.reader();
      const auto worker = makeWorker(workers);
      WorkerSink sink(*worker);
      while (!error.any() && reader->next()) {
        run.runtime.interrupt.check();
        sink.read(*reader);
      }
      if (error.any()) return;
      JobFacts facts;
      reader->finish();
      worker->finish(facts);
      leave();
      run.report(facts);
      const std::lock_guard lock(mutex);
      lines.skipped.count += sink.skipped;
      firstSkipped.merge(sink.firstSkipped);
    } catch (...) {
      error.capture(reader != nullptr ? reader->ticket() : 0);
      source.stop();
    }
  });
  error.rethrow();
  for (auto& [ticket, message] : firstSkipped) lines.skipped.first.push_back(std::move(message));
  run.report(lines);
  run.endPass(true);
}

uint64_t writeInOrder(PlanRun& run, Source& source, const Output& output, uint64_t limit) {
  OrderedOutput ordered(run.runtime, output, limit);
  ordered.run(workersFor(run.runtime, source.mostChunks()), [&](OrderedOutput::Writer& writer) {
    const auto leave = run.runtime.enterWorker();
    const auto reader = source.reader();
    for (bool more = true; more;) {
      try {
        if (!reader->next()) break;
        more = writer.runTask(reader->ticket(), [&] { reader->read(writer); });
      } catch (...) {
        more = writer.runTask(reader->ticket(), [] { throw; });
      }
      if (!more) source.stop();
    }
    if (ordered.failed()) return;
    reader->finish();
    leave();
  });
  run.report({.skipped = ordered.skipped()});
  run.endPass(limit == 0 || ordered.written() < limit);
  return ordered.written();
}

void writeToSpool(PlanRun& run, std::unique_ptr<Source> source, const Output& output, uint64_t limit) {
  const auto makeStep = [](const Locator&) { return std::make_unique<TotalsStep>(); };
  writeInOrder(run, *throughSteps(run, std::move(source), makeStep), output, limit);
}

std::shared_ptr<const Spool> spooled(PlanRun& run, std::unique_ptr<Source> source, uint64_t limit) {
  return spooled(run.runtime, "", [&](const Output& output) { writeToSpool(run, std::move(source), output, limit); });
}

}  // namespace mapfold
