#include "engine/window/window_folds.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "engine/exec/job_context.hpp"
#include "engine/exec/value_list.hpp"
#include "engine/group/trial.hpp"
#include "engine/window/sorted_rows.hpp"
#include "engine/window/state_fold.hpp"
#include "functors/rank_reducer.hpp"
#include "value/strictness.hpp"

namespace mapfold {
namespace {

/// For a user's accumulator.
class TriedFold final : public StateFold {
 public:
  TriedFold(const Reduce& reduce, const WindowBounds& bounds)
      : StateFold(partsOf(reduce).accumulator, bounds), trial_(*partsOf(reduce).accumulator, "reduce " + reduce.text) {}

  Value at(const Partition& partition, size_t row, Arena& arena) override {
    if (row == 0 && trial_.isOpen()) {
      for (size_t i = 0; i < partition.size; ++i)
        trial_.see("", [] { return Value(nullptr); }, partition.inputs[i], {});
      trial_.endBatch();
    }
    return StateFold::at(partition, row, arena);
  }

 private:
  Trial trial_;
};

bool hasNanos(Value value) {
  if (value.isArray()) return std::ranges::any_of(value.elements(), hasNanos);
  return value.isObject() ? std::ranges::any_of(value.fields(), hasNanos, &Field::value) : value.dateNanos() != 0;
}

/// A group sorts a reducer's values as keys, whose dates have whole milliseconds.
Value inWholeMillis(Value value, Arena& arena) {
  if (!hasNanos(value)) return value;
  if (value.isArray()) {
    const std::span<Value> elements = arena.copyArray(value.elements());
    for (Value& element : elements) element = inWholeMillis(element, arena);
    return Value::arrayOf(elements);
  }
  if (!value.isObject()) return Value::date(wholeMillis(value, "a key"));
  const std::span<Field> fields = arena.copyArray(value.fields());
  for (Field& field : fields) field.value = inWholeMillis(field.value, arena);
  return Value::objectOf(fields);
}

/// Runs a list reducer for each window. Where it wants the values in order, or only their ranks, they are kept so.
class ListFold final : public WindowFunction, private CountingContext<Context> {
 public:
  ListFold(const Reduce& reduce, const WindowBounds& bounds, Value scope)
      : CountingContext(scope),
        options_(*partsOf(reduce).list),
        bounds_(bounds),
        keepsOnlyDistinct_(options_.order == ValueOrder::Distinct && !bounds.lower.rows && !bounds.lower.value &&
                           !bounds.upper.value),
        reducer_(options_.make()),
        byRanks_(dynamic_cast<const RankReducer*>(reducer_.get())) {
    reducer_->begin(*this);
  }

  Value at(const Partition& partition, size_t row, Arena& arena) override {
    const Rows rows = bounds_.at(partition, row, arena);
    if (row == 0) {
      sorted_.clear();
      sortedRows_ = {};
      if (!listed_) listed_.emplace(partition.runtime, partition.runtime.bufferBytes());
      listed_->clear();
    }
    if (row == 0 || rows != rows_) {
      // A first window may be the only one, and to select its ranks is quicker than to sort it.
      const bool keepsOrder = options_.order == ValueOrder::Sorted || options_.order == ValueOrder::Distinct ||
                              (byRanks_ != nullptr && row != 0);
      const bool grows = row != 0 && rows.from == rows_.from && rows.to > rows_.to;
      if (keepsOrder) {
        slide(partition, rows);
        result_ = reduceSorted();
      } else if (grows && options_.resume && !result_.isArray()) {  // a list gains nothing, and may borrow `listed_`
        result_ = options_.resume(result_, view(reduceRows(partition, {rows_.to, rows.to})));
      } else {
        result_ = reduceRows(partition, rows);
      }
      rows_ = rows;
    }
    return deepCopy(result_, arena);
  }

 private:
  using Rows = WindowBounds::Rows;

  template <class Visit>
  void forEachAccepted(const Partition& partition, Rows rows, const Visit& visit) const {
    for (size_t i = rows.from; i < rows.to; ++i) {
      if (i % kRowsPerDrop == kRowsPerDrop - 1) partition.backing.dropPages();
      if (!options_.accept || options_.accept(partition.inputs[i])) visit(partition.inputs[i], i);
    }
  }

  OwnedValue reduceRows(const Partition& partition, Rows rows) {
    listed_->clear();
    forEachAccepted(partition, rows, [&](Value value, size_t /*row*/) { listed_->add(value); });
    return reducer_->call(nullptr, listed_->values(), *this);
  }

  /// Either edge may go back, as a month after the last days of January does.
  void slide(const Partition& partition, Rows rows) {
    const auto forEachOnlyIn = [&](Rows some, Rows others, const auto& use) {
      const auto visit = [&](Value value, size_t row) { use(inWholeMillis(value, listed_->arena()), row); };
      forEachAccepted(partition, {some.from, std::min(some.to, others.from)}, visit);
      forEachAccepted(partition, {std::max(some.from, others.to), some.to}, visit);
    };
    forEachOnlyIn(sortedRows_, rows, [this](Value value, size_t row) { sorted_.erase(value, row); });
    forEachOnlyIn(rows, sortedRows_, [&](Value value, size_t row) {
      keepsOnlyDistinct_ ? sorted_.insertDistinct(value, row) : sorted_.insert(value, row);
      expectRoomFor(sorted_.size(), SortedRows::kBytesPerRow,
                    keepsOnlyDistinct_ ? "distinct values" : "values to keep in order", partition.runtime);
    });
    sortedRows_ = rows;
  }

  OwnedValue reduceSorted() {
    const bool distinct = options_.order == ValueOrder::Distinct;
    if (byRanks_ != nullptr) {
      return byRanks_->ofRanks(distinct ? sorted_.distinctCount() : sorted_.size(), [this](size_t rank) {
        if (const Value least = sorted_[0]; isNaN(least)) return std::pair(least, least);
        return std::pair(sorted_[rank], sorted_[std::min(rank + 1, sorted_.size() - 1)]);
      });
    }
    sorted_.list(distinct, values_);
    return reducer_->call(nullptr, Values(values_), *this);
  }

  const ListReduce& options_;
  const WindowBounds& bounds_;
  /// No row ever leaves the window, so repeats need not be kept.
  const bool keepsOnlyDistinct_;
  std::unique_ptr<ListReducer> reducer_;
  const RankReducer* byRanks_;
  std::optional<ValueList> listed_;
  std::vector<Value> values_;
  SortedRows sorted_;
  Rows sortedRows_;
  Rows rows_;
  OwnedValue result_;
};

}  // namespace

void expectRoomFor(size_t count, size_t bytesEach, const char* things, const Runtime& runtime) {
  const size_t most = runtime.groupBytes(runtime.threads) / bytesEach;
  if (count <= most) return;
  throw Error(concat("one window has more than ", most, ' ', things, ", which do not fit in memory: raise ",
                     option("Execution::memory"), runtime.threads > 1 ? ", lower " + option("Execution::threads") : "",
                     ", or make the windows smaller"));
}

MakeWindowFunction folding(Reduce reduce, WindowBounds bounds, OwnedValue scope) {
  return [reducer = std::move(reduce), window = std::move(bounds),
          values = std::move(scope)]() -> std::unique_ptr<WindowFunction> {
    const Reduce::State& parts = partsOf(reducer);
    if (parts.list)
      return std::make_unique<ListFold>(reducer, window, values.isObject() ? view(values) : Value::objectOf({}));
    if (parts.trusted) return std::make_unique<StateFold>(parts.accumulator, window);
    return std::make_unique<TriedFold>(reducer, window);
  };
}

}  // namespace mapfold
