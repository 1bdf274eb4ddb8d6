#include "engine/shuffle/range_source.hpp"

namespace mapfold {
namespace {

struct RangeSource final : Source {
  class Reader;

  RangeSource(PlanRun& running, std::unique_ptr<Shuffle> filled, std::function<std::unique_ptr<RangeReader>()> make,
              size_t workers)
      : run(running), shuffle(std::move(filled)), makeReader(std::move(make)), mostWorkers(workers) {}

  std::unique_ptr<ChunkReader> reader() override;
  uint64_t mostChunks() const override { return std::min({ranges.size(), mostWorkers, shuffle->mostReaders()}); }
  void stop() override { tickets += ranges.size(); }

  PlanRun& run;
  const std::unique_ptr<Shuffle> shuffle;
  const std::vector<KeyRange> ranges = shuffle->partition();
  const std::function<std::unique_ptr<RangeReader>()> makeReader;
  const size_t mostWorkers;
  std::atomic<uint64_t> tickets = 0;
};

class RangeSource::Reader final : public ChunkReader {
 public:
  explicit Reader(RangeSource& source) : source_(source), own_(source.makeReader()), batch_(PathSet::all(), *own_) {}

  bool next() override { return (ticket_ = source_.tickets++) < source_.ranges.size(); }
  uint64_t ticket() const override { return ticket_; }
  Place locate(uint64_t mark) const override { return own_->locate(mark); }

  void read(DocumentSink& sink) override {
    MergedEntries entries = source_.shuffle->read(source_.ranges[ticket_]);
    batch_.readChunk(sink, [&] { own_->read(entries, batch_); });
  }

  void finish() override {
    JobFacts facts;
    own_->finish(facts);
    source_.run.report(facts);
  }

 private:
  RangeSource& source_;
  std::unique_ptr<RangeReader> own_;
  BatchBuilder batch_;
  uint64_t ticket_ = 0;
};

std::unique_ptr<ChunkReader> RangeSource::reader() { return std::make_unique<Reader>(*this); }

}  // namespace

std::unique_ptr<Source> readRanges(PlanRun& run, std::unique_ptr<Shuffle> shuffle,
                                   std::function<std::unique_ptr<RangeReader>()> makeReader, size_t mostWorkers) {
  return std::make_unique<RangeSource>(run, std::move(shuffle), std::move(makeReader), mostWorkers);
}

}  // namespace mapfold
