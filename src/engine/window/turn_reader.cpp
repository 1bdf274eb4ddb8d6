#include "base/parallel.hpp"
#include "base/same_bytes.hpp"
#include "engine/window/window_rows.hpp"

namespace mapfold {
namespace {

/// What one piece leaves to the next. Only the reader whose turn it is may touch it.
struct OpenPartition {
  explicit OpenPartition(const WindowRun& shared) : reach(*shared.windowing.looksBack()), tail(reach * shared.width) {
    for (const WindowOutput& output : shared.windowing.outputs) functions.push_back(output.make());
  }

  Turnstile turns;
  const size_t reach;
  /// The values of the last `reach` rows, of whichever partitions.
  std::vector<OwnedValue> tail;
  std::vector<std::unique_ptr<WindowFunction>> functions;
  std::optional<OrderCheck::Reader> order;
  std::string key;
  /// How many of its rows have been.
  size_t rows = 0;
};

class TurnReader final : public WindowReader, private Values::Backing {
 public:
  TurnReader(std::shared_ptr<const WindowRun> shared, std::shared_ptr<OpenPartition> open, const Runtime& runtime)
      : WindowReader(std::move(shared), runtime), open_(std::move(open)), checksOrder_(shared_->keys.check.isOpen()) {}
  /// No other reader may wait for a turn that this one will not take.
  ~TurnReader() override {
    if (piece_) open_->turns.close();
  }

  void claim(uint64_t piece) override { piece_ = piece; }

  void read(MergedEntries& entries, BatchBuilder& batch) override {
    while (readPart(entries, batch) && piece_ && batch.flush()) {
    }
  }

 private:
  static constexpr size_t kAhead = 8;

  struct Row {
    std::string_view rest;
    /// Where its entry starts.
    const char* partition;
    uint32_t partitionSize;
    bool startsPartition;
  };

  /// A piece that comes from disk may be too large to hold. The turn then lasts until its last part.
  bool readPart(MergedEntries& entries, BatchBuilder& batch) {
    load(entries);
    if (!open_->turns.await(*piece_)) return false;
    size_t done = 0;
    std::exception_ptr failure;
    try {
      computeOutputs(done);
    } catch (...) {
      failure = std::current_exception();
    }
    if (failure == nullptr && entries.atEnd()) {
      open_->turns.next();
      piece_.reset();
    }
    const size_t count = windowing_.outputs.size();
    const size_t width = shared_->width;
    const size_t tail = open_->reach * width;
    for (size_t row = 0; row < rows_.size(); ++row) {
      __builtin_prefetch(rows_[std::min(row + kAhead, rows_.size() - 1)].rest.data());
      const auto outputsOf = [&](Arena& /*arena*/) {
        if (row == done) std::rethrow_exception(failure);
        return outputs_.data() + row * count;
      };
      const Value last = width != 0 ? values_[tail + (row + 1) * width - 1] : Value();
      if (!give(rows_[row].rest, {rows_[row].partition, rows_[row].partitionSize}, last, batch, outputsOf))
        return false;
    }
    return true;
  }

  void dropPages() const override {}

  void load(MergedEntries& entries) {
    arena_.reset();
    rows_.clear();
    values_.assign(open_->tail.size(), Value());
    const std::span<Entry* const> held = entries.takeRest();
    for (size_t i = 0; i < held.size(); ++i) {
      const char* ahead = reinterpret_cast<const char*>(held[std::min(i + kAhead, held.size() - 1)]);
      __builtin_prefetch(ahead);
      __builtin_prefetch(ahead + 64);
      loadRow({held[i]->key().bytes, true});
    }
    while (!entries.atEnd() && arena_.usedBytes() <= runtime_.bufferBytes())
      loadRow({arena_.copy(entries.take().key.bytes), true});
    outputs_.resize(rows_.size() * windowing_.outputs.size());
  }

  [[gnu::always_inline]] void loadRow(const WindowEntry& entry) {
    if (rows_.empty()) firstKey_ = lastKey_ = entry.partition;
    ByteReader row(entry.row);
    for (size_t i = 0; i < shared_->width; ++i) values_.push_back(unpackInline(row, arena_));
    rows_.push_back(
        {row.rest(), entry.partition.data(), static_cast<uint32_t>(entry.partition.size()),
         !entry.partition.empty() && !sameBytes(std::exchange(lastKey_, entry.partition), entry.partition)});
  }

  void computeOutputs(size_t& done) {
    if (rows_.empty()) return;
    OpenPartition& open = *open_;
    const size_t width = shared_->width;
    for (size_t i = 0; i < open.tail.size(); ++i) values_[i] = deepCopy(open.tail[i], arena_);
    rows_[0].startsPartition = open.rows == 0 || open.key != firstKey_;
    Value* output = outputs_.data();
    for (size_t row = open.rows; done < rows_.size(); ++done, open.rows = ++row) {
      if (rows_[done].startsPartition) row = 0;
      if (checksOrder_) checkOrder(rows_[done]);
      // Where the partition's first row would be. It may lie in an earlier piece, and then is never read.
      const uintptr_t address =
          reinterpret_cast<uintptr_t>(values_.data()) + (open.reach + done - row) * width * sizeof(Value);
      const auto columnAt = [&](size_t index) {
        return ValueColumn{std::bit_cast<const Value*>(address + index * sizeof(Value)), width};
      };
      size_t input = windowing_.readsOrder ? 1 : 0;
      for (const auto& function : open.functions)
        *output++ = function->at({row + 1, columnAt(0), columnAt(input++), *this, runtime_}, row, arena_);
    }
    open.key = lastKey_;
    std::ranges::copy(std::span(values_).last(open.tail.size()), open.tail.begin());
  }

  void checkOrder(const Row& row) {
    if (row.startsPartition) open_->order.emplace(shared_->keys.check);
    scratch_.reset();
    try {
      open_->order->add(shared_->keys.read({row.partition + row.partitionSize, row.rest.data()}, scratch_));
    } catch (const Error&) {
      rethrowAt("", "");  // it is no one row's fault
    }
  }

  const std::shared_ptr<OpenPartition> open_;
  const bool checksOrder_;
  std::optional<uint64_t> piece_;
  std::vector<Row> rows_;
  /// Those of the tail, and then of these rows.
  std::vector<Value> values_;
  std::vector<Value> outputs_;
  std::string_view firstKey_;
  std::string_view lastKey_;
  Arena arena_;
  Arena scratch_;
};

}  // namespace

MakeWindowReader readersInTurns(std::shared_ptr<const WindowRun> shared, const Runtime& runtime) {
  auto open = std::make_shared<OpenPartition>(*shared);
  return [run = std::move(shared), carried = std::move(open), &runtime] {
    return std::make_unique<TurnReader>(run, carried, runtime);
  };
}

}  // namespace mapfold
