#include "engine/window/composite_fold.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "engine/exec/gathering.hpp"
#include "engine/window/state_fold.hpp"
#include "engine/window/window_folds.hpp"
#include "functors/written.hpp"
#include "value/cells.hpp"
#include "value/key.hpp"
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
      Partition window = partition;
      window.size = rows.to - rows.from;
      window.inputs.first += rows.from * window.inputs.stride;
      result_ = reduced(reduce_, window, 0);
      rows_ = rows;
    }
    return deepCopy(result_, arena);
  }

 private:
  struct Leaf {
    MakeWindowFunction make;
    std::unique_ptr<WindowFunction> function = make();
  };

  /// The inputs of one depth of the reducer, which spill as the partition does.
  class Inputs final : public Values::Backing {
   public:
    explicit Inputs(const Runtime& runtime) : list_(runtime, runtime.bufferBytes()) {}

    /// Starts with part `index` of each of the window's.
    std::span<Value> takeParts(const Partition& window, size_t index) {
      outer_ = &window.backing;
      list_.clear();
      forEach(window, [&](Value input) { list_.add(input[index]); });
      return {const_cast<Value*>(list_.values().data()), window.size};
    }
    template <class Visit>
    void forEach(const Partition& window, const Visit& visit) const {
      for (size_t row = 0; row < window.size; ++row) {
        if (row % kRowsPerDrop == kRowsPerDrop - 1) dropPages();
        visit(window.inputs[row]);
      }
    }
    Partition windowOf(std::span<const Value> values, const Runtime& runtime) const {
      return {values.size(), {}, {values.data()}, *this, runtime};
    }
    void dropPages() const override {
      list_.dropPages();
      outer_->dropPages();
    }

   private:
    Gathering list_;
    const Values::Backing* outer_ = nullptr;
  };

  Inputs& inputsAt(size_t depth, const Runtime& runtime) {
    return depth < inputs_.size() ? inputs_[depth] : inputs_.emplace_back(runtime);
  }

  Value reduced(const Reduce& reduce, const Partition& window, size_t depth, bool underPivot = false) {
    const Reduce::State& parts = partsOf(reduce);
    if (parts.pivot != nullptr && !underPivot) return pivoted(reduce, window, depth);
    if (parts.members.empty()) {
      std::unique_ptr<Leaf>& leaf = leaves_[&parts];
      if (leaf == nullptr) leaf = std::make_unique<Leaf>(Leaf{folding(reduce, {}, scope_)});
      return leaf->function->at(window, 0, arena_);
    }
    Inputs& own = inputsAt(depth, window.runtime);
    const std::span<Field> fields = arena_.allocateArray<Field>(parts.members.size());
    for (size_t i = 0; i < fields.size(); ++i) {
      const Partition ofMember = own.windowOf(own.takeParts(window, i), window.runtime);
      fields[i] = {parts.members[i].name, reduced(parts.members[i].reduce, ofMember, depth + 1)};
    }
    const Value object = Value::objectOf(fields);
    return parts.calculation != nullptr ? calculations_.apply(*parts.calculation, object, arena_) : object;
  }

  /// A counting sort brings each name's inputs together. Names are keys, as in a group, so 1.0 is 1.
  Value pivoted(const Reduce& reduce, const Partition& window, size_t depth) {
    constexpr size_t kBytesPerName = 256;
    Inputs& own = inputsAt(depth, window.runtime);
    const std::span<Value> sorted = own.takeParts(window, 1);
    std::map<std::string, size_t> ends;
    Buffer key;
    const auto endOf = [&](Value input) -> size_t& {
      key.clear();
      appendKey(key, input[0]);
      return ends[std::string(key.view())];
    };
    own.forEach(window, [&](Value input) {
      ++endOf(input);
      expectRoomFor(ends.size(), kBytesPerName, "names of a pivot", window.runtime);
    });
    size_t total = 0;
    for (auto& [name, end] : ends) total += std::exchange(end, total);
    own.forEach(window, [&](Value input) { sorted[endOf(input)++] = input[1]; });

    std::vector<Field> fields;
    std::set<std::string_view> names;
    size_t start = 0;
    for (const auto& [bytes, end] : ends) {
      ByteReader in(bytes);
      const Value name = readKey(in, arena_);
      if (start / kRowsPerDrop != end / kRowsPerDrop) own.dropPages();
      const Partition ofName = own.windowOf(sorted.first(end).subspan(std::exchange(start, end)), window.runtime);
      fields.emplace_back(arena_.copy(name.isNull() ? "null" : cellText(name)),
                          reduced(reduce, ofName, depth + 1, true));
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
  std::deque<Inputs> inputs_;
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
