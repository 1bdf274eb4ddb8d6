#include "engine/shuffle/range_source.hpp"

namespace mapfold {
namespace {

struct RangeSource final : Source {
  class Reader;

  RangeSource(PlanRun& running, std::unique_ptr<Shuffle> filled, std::function<std::unique_ptr<RangeReader>()> make,
              size_t workers, bool groupsInAnyOrder)
      : run(running),
        shuffle(std::move(filled)),
        pieces(shuffle->arrange(workers, groupsInAnyOrder)),
        makeReader(std::move(make)),
        mostWorkers(workers) {}

  std::unique_ptr<ChunkReader> reader() override;
  uint64_t mostChunks() const override { return std::min({pieces, mostWorkers, shuffle->mostReaders()}); }
  void stop() override { tickets += pieces; }

  PlanRun& run;
  const std::unique_ptr<Shuffle> shuffle;
  const size_t pieces;
  const std::function<std::unique_ptr<RangeReader>()> makeReader;
  const size_t mostWorkers;
  std::atomic<uint64_t> tickets = 0;
  std::atomic<uint64_t> done = 0;
};

class RangeSource::Reader final : public ChunkReader {
 public:
  explicit Reader(RangeSource& source) : source_(source), own_(source.makeReader()), batch_(own_->layout(), *own_) {}

  bool next() override {
    if ((ticket_ = source_.tickets++) >= source_.pieces) return false;
    own_->claim(ticket_);
    return true;
  }
  uint64_t ticket() const override { return ticket_; }
  Place locate(uint64_t mark) const override { return own_->locate(mark); }

  void read(DocumentSink& sink) override {
    MergedEntries entries = source_.shuffle->read(ticket_, ticket_ + 1, scratch_);
    batch_.readChunk(sink, [&] { own_->read(entries, batch_); });
    source_.run.runtime.reportParts(++source_.done, source_.pieces);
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
  const std::shared_ptr<MemoryRun::Scratch> scratch_ = std::make_shared<MemoryRun::Scratch>(source_.shuffle->kinds());
  uint64_t ticket_ = 0;
};

std::unique_ptr<ChunkReader> RangeSource::reader() { return std::make_unique<Reader>(*this); }

}  // namespace

std::unique_ptr<Source> readRanges(PlanRun& run, std::unique_ptr<Shuffle> shuffle,
                                   std::function<std::unique_ptr<RangeReader>()> makeReader, size_t mostWorkers,
                                   bool groupsInAnyOrder) {
  return std::make_unique<RangeSource>(run, std::move(shuffle), std::move(makeReader), mostWorkers, groupsInAnyOrder);
}

}  // namespace mapfold
