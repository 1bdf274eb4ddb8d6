#include "engine/exec/step.hpp"
#include "engine/group/declared_paths.hpp"
#include "engine/group/feeders.hpp"
#include "engine/group/value_feeder.hpp"
#include "value/number/numeral.hpp"

namespace mapfold {
namespace {

/// Runs a `Mapper`, and gathers its emits into batches.
class FunctorFeeder final : public CountingContext<Emitter>, public Feeder {
 public:
  FunctorFeeder(const Functors& functors, const ReducePlan& plan, const DeclaredPaths& declared, KeyFolder& folder)
      : CountingContext(functors.scope),
        label_(labelOf(functors.map)),
        dialect_(functors.map.javascript ? Findings::Dialect::JavaScript : Findings::Dialect::Expression),
        sought_(declared),
        declared_(declared.paths()),
        folder_(folder),
        feeder_(plan, folder, true),
        // A C++ map may emit a partial object, which `pack` would not refuse.
        packs_(functors.map.javascript && folder.takesPacked() && !feeder_.hasArguments()),
        mapper_(partsOf(functors.map).make()) {
    room_.keys = keys_.data();
    room_.values = values_.data();
    facts.emits += run([this] { mapper_->begin(*this); });
  }

  uint64_t feed(const Batch& batch) override {
    batch_ = &batch;
    room_.row = batch.rows[0];
    room_.end = feeder_.hasArguments() ? 0 : Batch::kMostRows;
    hasSetColumns_ = false;
    sought_.search(batch);
    const bool asItIs = declared_.paths().isAll() || batch.layout->paths() == declared_.paths();
    const Documents documents(asItIs ? batch.fields : narrowed(batch), (asItIs ? *batch.layout : declared_).width(),
                              batch.rows, batch.locator, batch.marks, room_.row);
    return run([&] { mapper_->mapBatch(documents, *this); });
  }

  void finish(JobFacts& total, Findings& findings) override {
    batch_ = nullptr;
    room_.end = 0;
    facts.emits += run([this] { mapper_->end(*this); });
    feeder_.report(findings);
    sought_.report(findings);
    findings.merge(findings_);
    total.merge(facts);
  }

  void emit(Value key, Value value) override { add(key, value, false); }
  void emitKey(Value key) override { add(key, 1, true); }

  void emitKeys(std::span<const std::string_view> keys) override {
    if (feeder_.hasArguments() || batch_ == nullptr) return Emitter::emitKeys(keys);
    try {
      catchUp();
      while (!keys.empty()) {
        const size_t count = std::min(keys.size(), Batch::kMostRows - folder_.size());
        std::fill_n(&values_[folder_.size()], count, Value(1));
        folder_.addKeys(keys.first(count), batch_->marks[room_.row]);
        room_.count += count;
        keys = keys.subspan(count);
        if (folder_.full()) flush();
      }
    } catch (...) {
      fail();
    }
  }

  void reportPath(std::string_view path, bool found, bool needed) override {
    findings_.report({"", dialect_, std::string(path)}, needed, found);
  }

 private:
  /// So that reading an undeclared path is an error whatever else the plan reads.
  const Field* narrowed(const Batch& batch) {
    const size_t width = declared_.width();
    for (size_t i = rows_.size(); i < Batch::kMostRows * width; ++i) {
      rows_.emplace_back(declared_.slots()[i % width].step.name.text(), Value());
    }
    for (const size_t row : batch.rows) declared_.fill(&rows_[row * width], 0, batch.slot(row, 0));
    return rows_.data();
  }

  [[gnu::always_inline]] void add(Value key, Value value, bool ofDocument) {
    constexpr size_t kMostBytes = 256 << 10;
    try {
      catchUp();
      KeyFolder& folder = folder_;
      const size_t emit = folder.size();
      const uint64_t mark = batch_ != nullptr ? batch_->marks[room_.row] : 0;
      bool copies = value.size() != 0;
      if (value.isObject() && feeder_.splitsObjects()) {
        copies = feeder_.split(emit, value, arena_);
        values_[emit] = ValueFeeder::wasSplit();
        if (!std::exchange(hasSetColumns_, true)) room_.columns = feeder_.columnsFor(value);
      } else if (copies && packs_) {
        packed_.clear();
        pack(packed_, value);
        values_[emit] = SegmentWriter::prepacked(arena_.copy(packed_.view()));
      } else {
        values_[emit] = copies ? deepCopy(value, arena_) : value;
      }
      if (feeder_.hasArguments())
        subjects_[emit] = ofDocument && batch_ != nullptr ? batch_->slot(room_.row, 0) : values_[emit];
      if (!key.isString() && dialect_ == Findings::Dialect::JavaScript && batch_ != nullptr)
        refuseVersionsIn(key, batch_->slot(room_.row, 0));
      folder.addKey(key, mark);
      room_.count = emit + 1;
      if (emit + 1 == Batch::kMostRows || folder.keyBytes() > kMostBytes || (copies && arena_.usedBytes() > kMostBytes))
        flush();
    } catch (...) {
      fail();
    }
  }

  /// Leaves room for one more emit, after those that the map has put into the room by itself.
  [[gnu::always_inline]] void catchUp() {
    if (room_.count > folder_.size()) room_.count == Batch::kMostRows ? flush() : addFromRoom(false);
  }

  /// Their keys are of kinds that are never refused.
  [[gnu::noinline]] void addFromRoom(bool areLast) {
    const size_t first = folder_.size();
    const size_t end = room_.count;
    if (feeder_.splitsObjects()) feeder_.finishSplits(first, std::span(values_).subspan(first, end - first));
    if (first != 0 || !areLast) {
      for (size_t emit = first; emit < end; ++emit) folder_.addKey(keys_[emit].value, batch_->marks[keys_[emit].row]);
      return;
    }
    std::array<Batch::Row, Batch::kMostRows> rows;
    for (size_t emit = 0; emit < end; ++emit) rows[emit] = static_cast<Batch::Row>(keys_[emit].row);
    const ValueColumn keys{&keys_[0].value, sizeof keys_[0] / sizeof(Value)};
    folder_.addKeys(end, {&keys, 1}, nullptr, *batch_, rows.data());
  }

  [[gnu::noinline]] void flush() {
    if (room_.count > folder_.size()) addFromRoom(true);
    room_.count = 0;
    if (folder_.size() == 0) return;
    emits_ += folder_.size();
    folder_.locate(batch_ != nullptr ? batch_->locator : nullptr);
    try {
      feeder_.feed({values_.data()}, {subjects_.data()});
    } catch (...) {
      folder_.fail(folder_.size() - 1, label_);
    }
    folder_.settle();
    arena_.reset();
  }

  /// Call it in a catch block. The failure is kept, since a functor that catches what emit throws must not make the job
  /// succeed with a value missing.
  [[noreturn, gnu::noinline]] void fail() {
    room_.end = 0;
    try {
      try {
        if (failure_ == nullptr) flush();  // a gathered value of an earlier document may be at fault too
        throw;
      } catch (...) {
        rethrowAt(batch_ != nullptr ? placeOf(batch_->document(room_.row)) : "", label_);
      }
    } catch (...) {
      if (failure_ == nullptr) failure_ = std::current_exception();
    }
    std::rethrow_exception(failure_);
  }

  /// Returns the number of emits.
  template <class Work>
  uint64_t run(const Work& work) {
    try {
      work();
      if (failure_ != nullptr) std::rethrow_exception(failure_);
      flush();
    } catch (...) {
      fail();
    }
    return std::exchange(emits_, 0);
  }

  const std::string label_;
  const Findings::Dialect dialect_;
  DeclaredPaths sought_;
  const RowLayout declared_;
  KeyFolder& folder_;
  ValueFeeder feeder_;
  /// Values are packed as they come, in place of a copy.
  const bool packs_;
  std::unique_ptr<Mapper> mapper_;
  std::vector<Field> rows_;

  const Batch* batch_ = nullptr;
  bool hasSetColumns_ = false;
  std::array<detail::EmitRoom::Key, Batch::kMostRows> keys_;
  std::array<Value, Batch::kMostRows> values_;
  std::array<Value, Batch::kMostRows> subjects_;
  Arena arena_;
  Buffer packed_;
  uint64_t emits_ = 0;
  std::exception_ptr failure_;
  Findings findings_;
};

}  // namespace

MapStep functorStep(const Functors& functors, const ReducePlan& plan) {
  const DeclaredPaths declared(functors.map);
  PathSet paths = argumentPaths(plan);
  paths.add(declared.paths());
  return {std::move(paths), [&functors, &plan, declared](KeyFolder& folder) {
            return std::make_unique<FunctorFeeder>(functors, plan, declared, folder);
          }};
}

}  // namespace mapfold
