#include "engine/exec/sources.hpp"

#include <atomic>
#include <mutex>
#include <shared_mutex>

namespace mapfold {
namespace {

struct OneChunk final : Source {
  struct Reader final : ChunkReader {
    explicit Reader(OneChunk& owner) : source(owner) {}

    bool next() override { return !source.taken.exchange(true); }
    uint64_t ticket() const override { return 0; }
    Place locate(uint64_t /*mark*/) const override { return {}; }
    void read(DocumentSink& sink) override {
      BatchBuilder batch(PathSet::all(), *this);
      batch.readChunk(sink, [&] { source.produce(batch); });
    }

    OneChunk& source;
  };

  std::unique_ptr<ChunkReader> reader() override { return std::make_unique<Reader>(*this); }
  uint64_t mostChunks() const override { return 1; }
  void stop() override { taken = true; }

  std::function<void(BatchBuilder&)> produce;
  std::atomic<bool> taken = false;
};

struct Concatenation final : Source {
  class Reader;

  std::unique_ptr<ChunkReader> reader() override;
  uint64_t mostChunks() const override {
    return first->mostChunks() + std::min(second->mostChunks(), UINT64_MAX - first->mostChunks());
  }
  void stop() override {
    second->stop();
    first->stop();
  }

  std::unique_ptr<Source> first;
  std::unique_ptr<Source> second;
  /// Readers share it while they fetch from `first`, so whoever has it alone, after the end, knows all its chunks.
  std::shared_mutex fetching;
  std::atomic<uint64_t> firstChunks = 0;
};

class Concatenation::Reader final : public ChunkReader {
 public:
  explicit Reader(Concatenation& source) : source_(source), first_(source.first->reader()) {}

  bool next() override {
    if (second_ == nullptr) {
      if (nextOfFirst()) return true;
      {
        const std::unique_lock alone(source_.fetching);
        offset_ = source_.firstChunks;
      }
      second_ = source_.second->reader();
    }
    return second_->next();
  }
  uint64_t ticket() const override { return offset_ + current().ticket(); }
  Place locate(uint64_t mark) const override { return current().locate(mark); }
  void read(DocumentSink& sink) override { current().read(sink); }
  void finish() override {
    first_->finish();
    if (second_ != nullptr) second_->finish();
  }

 private:
  ChunkReader& current() const { return second_ != nullptr ? *second_ : *first_; }

  bool nextOfFirst() {
    const std::shared_lock shared(source_.fetching);
    try {
      if (!first_->next()) return false;
    } catch (...) {
      ++source_.firstChunks;  // a failure has a ticket too
      throw;
    }
    ++source_.firstChunks;
    return true;
  }

  Concatenation& source_;
  std::unique_ptr<ChunkReader> first_;
  std::unique_ptr<ChunkReader> second_;
  uint64_t offset_ = 0;
};

std::unique_ptr<ChunkReader> Concatenation::reader() { return std::make_unique<Reader>(*this); }

}  // namespace

std::unique_ptr<Source> oneChunk(std::function<void(BatchBuilder&)> produce) {
  auto source = std::make_unique<OneChunk>();
  source->produce = std::move(produce);
  return source;
}

std::unique_ptr<Source> concatenated(std::unique_ptr<Source> first, std::unique_ptr<Source> second) {
  auto source = std::make_unique<Concatenation>();
  source->first = std::move(first);
  source->second = std::move(second);
  return source;
}

}  // namespace mapfold
