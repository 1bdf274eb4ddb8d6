#include "engine/scan.hpp"

#include <map>

#include "base/parallel.hpp"
#include "value/failure.hpp"

namespace mapfold {
namespace {

class FilteringSink final : public DocumentSink {
 public:
  FilteringSink(const Filter& filter, ScanWorker& worker) : filter_(filter), worker_(worker) {}

  bool take(const Batch& batch) override {
    for (const size_t row : batch.rows) {
      const Document document = batch.document(row);
      if (filter_.matchesAll() || matchesAt(filter_, document, scratch_)) worker_.take(document);
    }
    return true;
  }
  void skip(const std::function<std::string()>& explain) override {
    if (skipped++ < Skipped::kShown) firstSkipped.emplace(ticket, explain());
  }

  uint64_t ticket = 0;
  uint64_t skipped = 0;
  std::multimap<uint64_t, std::string> firstSkipped;

 private:
  const Filter& filter_;
  ScanWorker& worker_;
  Arena scratch_;
};

void readChunk(ChunkReader& reader, FilteringSink& sink, ScanWorker& worker) {
  sink.ticket = reader.ticket();
  worker.beginChunk(reader.ticket(), reader);
  try {
    reader.read(sink);
  } catch (...) {
    worker.endChunk();
    throw;
  }
  worker.endChunk();
}

}  // namespace

bool matchesAt(const Filter& filter, const Document& document, Arena& scratch) {
  scratch.reset();
  try {
    return filter.matches(document, scratch);
  } catch (...) {
    rethrowAt(document.place().toString(), "query");
  }
}

Skipped scan(const Runtime& runtime, Source& source, const Filter& filter, bool serial,
             const std::function<std::unique_ptr<ScanWorker>(size_t workers)>& makeWorker) {
  const size_t workers = serial ? 1 : workersFor(runtime, source.mostChunks());
  FirstError error;
  std::mutex mutex;
  Skipped skipped;
  std::multimap<uint64_t, std::string> firstSkipped;
  runWorkers(workers, [&] {
    const auto reader = source.reader();
    try {
      const auto worker = makeWorker(workers);
      FilteringSink sink(filter, *worker);
      worker->around([&] {
        while (!error.any() && reader->next()) {
          runtime.interrupt.check();
          readChunk(*reader, sink, *worker);
        }
      });
      if (!error.any()) worker->finish();
      const std::lock_guard lock(mutex);
      skipped.count += sink.skipped;
      firstSkipped.merge(sink.firstSkipped);
    } catch (...) {
      error.capture(reader->ticket());
      source.stop();
    }
  });
  error.rethrow();
  for (auto& [ticket, message] : firstSkipped) {
    if (skipped.first.size() < Skipped::kShown) skipped.first.push_back(std::move(message));
  }
  return skipped;
}

}  // namespace mapfold
