#include "engine/window/composite_fold.hpp"

#include <algorithm>
#include <set>

#include "engine/window/state_fold.hpp"
#include "engine/window/window_folds.hpp"
#include "functors/written.hpp"
#include "value/cells.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

class CompositeFold final : public WindowFunction {
 public:
  CompositeFold(const Reduce& reduce, const WindowBounds& bounds, const OwnedValue& scope)
      : reduce_(reduce), bounds_(bounds), scope_(scope) {}

  Value at(const Partition& partition, size_t row, Arena& arena) override {
    const WindowBounds::Rows rows = bounds_.at(partition, row, arena);
    if (row == 0 || rows != rows_) {
      arena_.reset();
      std::vector<Value> inputs;
      for (size_t i = rows.from; i < rows.to; ++i) inputs.push_back(partition.inputs[i]);
      result_ = reduced(reduce_, inputs, partition);
      rows_ = rows;
    }
    return deepCopy(result_, arena);
  }

 private:
  struct Leaf {
    MakeWindowFunction make;
    std::unique_ptr<WindowFunction> function = make();
  };

  static std::vector<Value> partsAt(std::span<const Value> inputs, size_t index) {
    std::vector<Value> parts;
    for (const Value input : inputs) parts.push_back(input[index]);
    return parts;
  }

  Value reduced(const Reduce& reduce, std::span<Value> inputs, const Partition& whole, bool underPivot = false) {
    const Reduce::State& parts = partsOf(reduce);
    if (parts.pivot != nullptr && !underPivot) return pivoted(reduce, inputs, whole);
    if (parts.members.empty()) {
      std::unique_ptr<Leaf>& leaf = leaves_[&parts];
      if (leaf == nullptr) leaf = std::make_unique<Leaf>(Leaf{folding(reduce, {}, scope_)});
      return leaf->function->at({inputs.size(), {}, {inputs.data()}, whole.backing, whole.runtime}, 0, arena_);
    }
    const std::span<Field> fields = arena_.allocateArray<Field>(parts.members.size());
    for (size_t i = 0; i < fields.size(); ++i) {
      std::vector<Value> own = partsAt(inputs, i);
      fields[i] = {parts.members[i].name, reduced(parts.members[i].reduce, own, whole)};
    }
    const Value object = Value::objectOf(fields);
    return parts.calculation != nullptr ? calculations_.apply(*parts.calculation, object, arena_) : object;
  }

  Value pivoted(const Reduce& reduce, std::span<Value> inputs, const Partition& whole) {
    std::ranges::stable_sort(inputs, std::less(), [](Value input) { return input[0]; });
    std::vector<Field> fields;
    std::set<std::string_view> names;
    for (auto from = inputs.begin(); from != inputs.end();) {
      const Value name = (*from)[0];
      const auto to = std::find_if(from, inputs.end(), [&](Value input) { return input[0] != name; });
      std::vector<Value> own = partsAt({std::exchange(from, to), to}, 1);
      fields.emplace_back(arena_.copy(name.isNull() ? "null" : cellText(name)), reduced(reduce, own, whole, true));
      if (names.insert(fields.back().name).second) continue;
      throw Error(concat("pivot has the name ", printable(shortened(fields.back().name)),
                         " as text and as another type: make them one with text(...)"));
    }
    return Value::objectOf(arena_.copyArray<Field>(fields));
  }

  const Reduce& reduce_;
  const WindowBounds& bounds_;
  const OwnedValue& scope_;
  std::map<const Reduce::State*, std::unique_ptr<Leaf>> leaves_;
  Calculations calculations_;
  Arena arena_;
  WindowBounds::Rows rows_;
  Value result_;
};

}  // namespace

std::optional<size_t> foldLooksBack(const Reduce& reduce, const WindowBounds& bounds) {
  const Reduce::State& parts = partsOf(reduce);
  if (!parts.trusted || parts.accumulator == nullptr || parts.pivot != nullptr || bounds.upper.rows != 0)
    return std::nullopt;
  const auto earlier = static_cast<size_t>(-bounds.lower.rows.value_or(0));
  return earlier < StateFold::kLongestWithoutTree ? std::optional(earlier) : std::nullopt;
}

MakeWindowFunction foldingAny(const Reduce& reduce, const WindowBounds& bounds, const OwnedValue& scope) {
  if (partsOf(reduce).members.empty() && partsOf(reduce).pivot == nullptr) return folding(reduce, bounds, scope);
  return [reduce, bounds, scope] { return std::make_unique<CompositeFold>(reduce, bounds, scope); };
}

}  // namespace mapfold
