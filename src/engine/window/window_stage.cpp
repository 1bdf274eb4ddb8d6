#include "engine/window/window_stage.hpp"

#include <algorithm>

#include "engine/checks/order_check.hpp"
#include "engine/exec/gathering.hpp"
#include "engine/exec/pass.hpp"
#include "engine/shuffle/range_source.hpp"
#include "engine/stages/reshaping.hpp"
#include "value/key.hpp"
#include "value/packed.hpp"

// Each document is an entry. Its group is the partition's key. Its detail is its sort key and position, then its
// *row*, then the size of that. A row is the packed document, the value that it sorts by, and each output's input.

namespace mapfold {
namespace {

class RowWriter final : public ScanWorker {
 public:
  RowWriter(const Windowing& windowing, const std::string& label, OrderCheck& check, Shuffle& shuffle, size_t workers)
      : windowing_(windowing),
        label_(label),
        watch_(check),
        writer_(shuffle, workers),
        inputs_(windowing.outputs.size()),
        sortValues_(std::max<size_t>(windowing.order.parts().size(), 1)) {}

  void beginChunk(uint64_t ticket) override { position_ = ticket << 32; }
  void finish(JobFacts& /*facts*/) override {
    writer_.finish();
    watch_.finish();
  }

  void take(const Batch& batch) override {
    const auto compute = [this](const Batch& some) {
      arena_.reset();
      for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i] = windowing_.outputs[i].evaluate(some, arena_);
      return windowing_.partitionBy.evaluate(some, arena_);
    };
    computeThenUse(batch, label_, compute, [this](const Batch& some, ValueColumn keys) {
      for (const size_t row : some.rows) {
        placed(some, row, label_, [&] { encode(some.slot(row, 0), keys[row], row); });
        writer_.append(group_.view(), 0, detail_.view());
      }
      return true;
    });
  }

 private:
  void encode(Value document, Value key, size_t row) {
    if (key.isArray()) throw Error(concat("partitionBy gives ", describe(key), ": $unwind it, or put it in an object"));
    group_.clear();
    appendKey(group_, key);
    detail_.clear();
    windowing_.order.pick(document, sortValues_.data());
    watch_.add(sortValues_);
    for (size_t i = 0; i < windowing_.order.parts().size(); ++i)
      appendSortKey(detail_, sortValues_[i], windowing_.order.parts()[i].descending);
    detail_.appendBigEndian(position_++);
    const size_t start = detail_.size();
    pack(detail_, editable(document, arena_));
    pack(detail_, nullIfMissing(sortValues_[0]));
    for (const ValueColumn& input : inputs_) pack(detail_, input[row]);
    detail_.appendRaw(static_cast<uint32_t>(detail_.size() - start));
  }

  const Windowing& windowing_;
  const std::string& label_;
  OrderCheck::Watch watch_;
  ShuffleWriter writer_;
  std::vector<ValueColumn> inputs_;
  std::vector<Value> sortValues_;
  uint64_t position_ = 0;
  Buffer group_;
  Buffer detail_;
  Arena arena_;
};

class PartitionReader final : public RangeReader {
 public:
  PartitionReader(const Windowing& windowing, const std::string& label, std::shared_ptr<const OrderCheck> check,
                  const Runtime& runtime)
      : windowing_(windowing),
        label_(label),
        check_(std::move(check)),
        runtime_(runtime),
        rows_(runtime, runtime.bufferBytes()) {
    for (const WindowOutput& output : windowing.outputs) functions_.push_back(output.make());
  }

  void read(MergedEntries& entries, BatchBuilder& batch) override {
    while (!entries.atEnd()) {
      gather(entries);
      if (!addDocuments(batch) || !batch.flush()) return;
    }
  }

 private:
  /// Between two looks at the interrupt, and two drops of the pages of a partition that has left memory.
  static constexpr size_t kRowsPerPause = 1024;

  void gather(MergedEntries& entries) {
    rows_.clear();
    group_.assign(entries.peek().group());
    for (size_t count = 0; !entries.atEnd() && entries.peek().group() == group_; ++count) {
      if (count % kRowsPerPause == 0) runtime_.interrupt.check();
      const std::string_view detail = entries.take().key.detail();
      const size_t end = detail.size() - sizeof(uint32_t);
      const size_t size = loadBytes<uint32_t>(detail.data() + end);
      for (ByteReader row(rows_.arena().copy(detail.substr(end - size, size))); !row.atEnd();)
        rows_.add(unpack(row, rows_.arena()));
    }
  }

  void checkOrder(ValueColumn documents, size_t size) {
    OrderCheck::Reader reader(*check_);
    std::vector<Value> values(windowing_.order.parts().size());
    for (size_t row = 0; row < size; ++row) {
      if (row % kRowsPerPause == kRowsPerPause - 1) rows_.dropPages();
      windowing_.order.pick(documents[row], values.data());
      reader.add(values);
    }
  }

  bool addDocuments(BatchBuilder& batch) {
    const size_t width = 2 + functions_.size();
    const Value* values = rows_.values().data();
    const size_t size = rows_.size() / width;
    if (check_->isOpen()) checkOrder({values, width}, size);
    for (size_t row = 0; row < size; ++row) {
      if (row % kRowsPerPause == kRowsPerPause - 1) rows_.dropPages();
      const Value document = values[row * width];
      const std::span<Value> outputs = batch.arena().allocateArray<Value>(functions_.size());
      try {
        for (size_t i = 0; i < outputs.size(); ++i)
          outputs[i] =
              functions_[i]->at({size, {values + 1, width}, {values + 2 + i, width}, rows_}, row, batch.arena());
      } catch (...) {
        rethrowAt(placeOf(Document(document)), label_);
      }
      if (!batch.add(windowing_.setter.build(document, outputs.data(), batch.arena()), 0)) return false;
      if (row % Batch::kMostRows == 0) runtime_.interrupt.check();
    }
    return true;
  }

  const Windowing& windowing_;
  const std::string& label_;
  std::shared_ptr<const OrderCheck> check_;
  const Runtime& runtime_;
  std::vector<std::unique_ptr<WindowFunction>> functions_;
  std::string group_;
  Gathering rows_;
};

}  // namespace

std::unique_ptr<Source> windowStage(const Windowing& windowing, Opening opening) {
  PlanRun& run = opening.run;
  const std::string& label = opening.label;
  const auto check = std::make_shared<OrderCheck>(Ordering::of(windowing.order, label), 0);
  auto shuffle = std::make_unique<Shuffle>(run.runtime, std::vector{Column()}, run.heldBytes());
  scan(run, *std::exchange(opening.input, nullptr),
       [&](size_t workers) { return std::make_unique<RowWriter>(windowing, label, *check, *shuffle, workers); });
  return readRanges(run, std::move(shuffle),
                    [&, check] { return std::make_unique<PartitionReader>(windowing, label, check, run.runtime); });
}

}  // namespace mapfold
