#include <algorithm>

#include "engine/exec/pass.hpp"
#include "engine/shuffle/range_source.hpp"
#include "pipeline/gathering.hpp"
#include "pipeline/operands.hpp"
#include "pipeline/part.hpp"
#include "pipeline/projection.hpp"
#include "pipeline/reshaping.hpp"
#include "pipeline/window/window_functions.hpp"
#include "value/key.hpp"
#include "value/packed.hpp"

// Each document is an entry. Its group is the partition's key. Its detail is its sort key and position, then its
// *row*, then the size of that. A row is the packed document, the value that it sorts by, and each output's input.

namespace mapfold::pipeline {
namespace {

struct Windowing {
  size_t rowWidth() const { return 2 + outputs.size(); }

  Expr partitionBy;
  SortOrder order;
  std::vector<WindowOutput> outputs;
  /// Puts the outputs into a document.
  Projection setter;
  std::vector<PathDemand> demands;
  std::string label;
};

class RowWriter final : public ScanWorker {
 public:
  RowWriter(const Windowing& windowing, Shuffle& shuffle, size_t workers)
      : windowing_(windowing),
        writer_(shuffle, workers),
        inputs_(windowing.outputs.size()),
        sortValues_(std::max<size_t>(windowing.order.parts().size(), 1)) {}

  void beginChunk(uint64_t ticket) override { position_ = ticket << 32; }
  void finish(JobFacts& /*facts*/) override { writer_.finish(); }

  void take(const Batch& batch) override {
    const auto compute = [this](const Batch& some) {
      arena_.reset();
      for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i] = windowing_.outputs[i].evaluate(some, arena_);
      return windowing_.partitionBy.evaluate(some, arena_);
    };
    computeThenUse(batch, windowing_.label, compute, [this](const Batch& some, ValueColumn keys) {
      for (const size_t row : some.rows) {
        placed(some, row, windowing_.label, [&] { encode(some.slot(row, 0), keys[row], row); });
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
  PartitionReader(const Windowing& windowing, const Runtime& runtime)
      : windowing_(windowing), runtime_(runtime), rows_(runtime, runtime.bufferBytes()) {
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

  bool addDocuments(BatchBuilder& batch) {
    const size_t width = windowing_.rowWidth();
    const Value* values = rows_.values().data();
    const size_t size = rows_.size() / width;
    for (size_t row = 0; row < size; ++row) {
      if (row % kRowsPerPause == kRowsPerPause - 1) rows_.dropPages();
      const Value document = values[row * width];
      const std::span<Value> outputs = batch.arena().allocateArray<Value>(functions_.size());
      try {
        for (size_t i = 0; i < outputs.size(); ++i)
          outputs[i] =
              functions_[i]->at({size, {values + 1, width}, {values + 2 + i, width}, rows_}, row, batch.arena());
      } catch (...) {
        rethrowAt(placeOf(Document(document)), windowing_.label);
      }
      if (!batch.add(windowing_.setter.build(document, outputs.data(), batch.arena()), 0)) return false;
      if (row % Batch::kMostRows == 0) runtime_.interrupt.check();
    }
    return true;
  }

  const Windowing& windowing_;
  const Runtime& runtime_;
  std::vector<std::unique_ptr<WindowFunction>> functions_;
  std::string group_;
  Gathering rows_;
};

class WindowStage final : public Stage {
 public:
  explicit WindowStage(std::shared_ptr<const Windowing> windowing) : windowing_(std::move(windowing)) {}

  PathSet reads(const PathSet& wanted) const override {
    PathSet paths = windowing_->setter.reads(wanted);
    for (const PathDemand& demand : windowing_->demands) paths.add(demand.path);
    return paths;
  }
  bool holds() const override { return true; }

  std::unique_ptr<Source> open(Opening opening) const override {
    PlanRun& run = opening.run;
    auto shuffle = std::make_unique<Shuffle>(run.runtime, std::vector{Column()}, run.heldBytes());
    scan(run, *std::exchange(opening.input, nullptr),
         [&](size_t workers) { return std::make_unique<RowWriter>(*windowing_, *shuffle, workers); });
    return readRanges(run, std::move(shuffle),
                      [this, &run] { return std::make_unique<PartitionReader>(*windowing_, run.runtime); });
  }

 private:
  std::shared_ptr<const Windowing> windowing_;
};

}  // namespace

void parseSetWindowFields(const StageCall& call) {
  expectFields(call.operand, "output partitionBy sortBy", 1);
  const Expr partitionBy = call.setting.compile(nullIfMissing(call.operand["partitionBy"]));
  const SortOrder order(call.operand["sortBy"]);
  std::vector<PathDemand> demands;
  addDemands(demands, partitionBy);
  for (const SortOrder::Part& part : order.parts()) demands.push_back({part.path});
  std::vector<WindowOutput> outputs;
  std::vector<Field> places;
  const Value specifications = expectObject("output", call.operand["output"]);
  for (const auto& [name, specification] : specifications.fields()) {
    try {
      std::ranges::copy(outputs.emplace_back(specification, order, call.setting).demands, std::back_inserter(demands));
    } catch (const Error&) {
      blame(concat("the field ", printable(shortened(name))));
    }
    places.emplace_back(name, nullptr);
  }
  const auto windowing = std::make_shared<const Windowing>(Windowing{
      partitionBy, order, std::move(outputs), Projection::ofSet(Value::objectOf(places)), demands, call.label});
  call.parts.push_back({.stage = std::make_shared<WindowStage>(windowing),
                        .demands = std::move(demands),
                        .trace = [windowing](PathDemand& demand) { return windowing->setter.trace(demand); }});
}

}  // namespace mapfold::pipeline
