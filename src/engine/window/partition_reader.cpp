#include "engine/exec/gathering.hpp"
#include "engine/window/window_rows.hpp"

namespace mapfold {
namespace {

class PartitionReader final : public WindowReader {
 public:
  PartitionReader(std::shared_ptr<const WindowRun> shared, const Runtime& runtime)
      : WindowReader(std::move(shared), runtime),
        checksOrder_(shared_->keys.check.isOpen()),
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

 private:
  /// Between two looks at the interrupt.
  static constexpr size_t kRowsPerPause = 1024;
  /// Between two drops of the pages of a partition that has left memory.
  static constexpr size_t kBytesPerDrop = 1 << 20;
  static constexpr size_t kMostHeld = 32 << 10;

  // These two take the entries of one partition.
  void gather(std::span<Entry* const>& held) {
    constexpr size_t kAhead = 8;
    group_ = held[0]->key().group();
    size_t count = 0;
    for (; count < held.size() && held[count]->key().group() == group_; ++count) {
      __builtin_prefetch(held[std::min(count + kAhead, held.size() - 1)]);
      gatherRow({held[count]->key().bytes, false}, count, true);
    }
    held = held.subspan(count);
  }
  void gather(MergedEntries& entries) {
    group_ = rows_.arena().copy(entries.peek().group());
    for (size_t count = 0; !entries.atEnd() && entries.peek().group() == group_; ++count)
      gatherRow({entries.take().key.bytes, false}, count, false);
  }

  void gatherRow(const WindowEntry& entry, size_t count, bool lasts) {
    if (++gathered_ % kRowsPerPause == 0) runtime_.interrupt.check();
    if (checksOrder_) {
      if (count == 0) order_.emplace(shared_->keys.check, shared_->needs);
      scratch_.reset();
      order_->add(shared_->keys.read(entry.sortKey, scratch_));
    }
    if (shared_->needs != 0 && count >= shared_->needs) return;
    ByteReader row(lasts ? entry.row : rows_.arena().copy(entry.row));
    for (size_t i = 0; i < shared_->width; ++i) rows_.add(unpackInline(row, rows_.arena()));
    rows_.add(Value::fromBytes(Type::Binary, row.rest()));
  }

  bool addDocuments(std::span<const Value> values, BatchBuilder& batch) {
    const size_t stride = shared_->width + 1;
    const size_t size = values.size() / stride;
    const Value* inputs = values.data() + (windowing_.readsOrder ? 1 : 0);
    const size_t rowsPerDrop = rows_.backing() != nullptr ? kBytesPerDrop * size / rows_.bytes() + 1 : SIZE_MAX;
    for (size_t row = 0, sinceDrop = 0; row < size && (row < windowing_.keeps || windowing_.keeps == 0); ++row) {
      if (++sinceDrop == rowsPerDrop) {
        sinceDrop = 0;
        if (!batch.flush()) return false;
        rows_.dropPages();
      }
      const auto outputsOf = [&](Arena& arena) {
        const std::span<Value> outputs = arena.allocateArray<Value>(functions_.size());
        for (size_t i = 0; i < outputs.size(); ++i)
          outputs[i] =
              functions_[i]->at({size, {values.data(), stride}, {inputs + i, stride}, rows_, runtime_}, row, arena);
        return outputs.data();
      };
      const size_t rest = (row + 1) * stride - 1;
      if (!give(values[rest].bytes(), group_, stride > 1 ? values[rest - 1] : Value(), batch, outputsOf)) return false;
    }
    return true;
  }

  const bool checksOrder_;
  std::vector<std::unique_ptr<WindowFunction>> functions_;
  std::optional<OrderCheck::Reader> order_;
  std::string_view group_;
  Gathering rows_;
  Arena scratch_;
  uint64_t gathered_ = 0;
};

}  // namespace

MakeWindowReader readersOfPartitions(std::shared_ptr<const WindowRun> shared, const Runtime& runtime) {
  return [run = std::move(shared), &runtime] { return std::make_unique<PartitionReader>(run, runtime); };
}

}  // namespace mapfold
