#include "pipeline/window_functions.hpp"

#include <algorithm>

#include "pipeline/demands.hpp"
#include "pipeline/operands.hpp"
#include "pipeline/window_folds.hpp"
#include "query/arithmetic.hpp"
#include "query/operators.hpp"

namespace mapfold::pipeline {
namespace {

/// Each worker gets a copy of `function`, which may keep what it learns from row to row.
template <class Function>
std::function<std::unique_ptr<WindowFunction>()> copiesOf(Function function) {
  struct Adapter final : WindowFunction {
    explicit Adapter(Function source) : own(std::move(source)) {}
    Value at(const Partition& partition, size_t row, Arena& arena) override { return own(partition, row, arena); }
    Function own;
  };
  return [function] { return std::make_unique<Adapter>(function); };
}

auto ranking(bool sharesRanks, bool leavesGaps) {
  return [sharesRanks, leavesGaps, rank = size_t{0}](const Partition& partition, size_t row, Arena&) mutable -> Value {
    const bool ties = row != 0 && sharesRanks && partition.order[row] == partition.order[row - 1];
    if (!ties) rank = leavesGaps || row == 0 ? row + 1 : rank + 1;
    return rank;
  };
}

auto shifting(Value operand, const Setting& setting) {
  expectFields(operand, "output by default", 2);
  const OwnedValue outside = constantOf("default", nullIfMissing(operand["default"]), setting);
  return [by = wholeOf("by", operand["by"]), outside](const Partition& partition, size_t row, Arena&) -> Value {
    const size_t other = row + static_cast<size_t>(by);
    return other < partition.size ? nullIfMissing(partition.inputs[other]) : view(outside);
  };
}

auto carryingForward() {
  return [last = Value()](const Partition& partition, size_t row, Arena&) mutable {
    if (row == 0) last = nullptr;
    return last = partition.inputs[row].isNull() ? last : partition.inputs[row];
  };
}

}  // namespace

WindowOutput::WindowOutput(Value specification, const SortOrder& order, const Setting& setting) {
  const Value window = expectObject("it", specification)["window"];
  if (specification.size() != (window.exists() ? 2 : 1)) {
    throw wrongValue("it", "one function, such as {$sum: \"$n\"}, and perhaps a window", specification);
  }
  const auto [name, operand] = specification.fields()[specification.fields()[0].name == "window" ? 1 : 0];
  if (!isListed(name, "$rank $denseRank $documentNumber $shift $locf")) {
    if (isListed(name, "$covariancePop $covarianceSamp $derivative $expMovingAvg $integral $linearFill $accumulator")) {
      throw Error::usage(concat(name, " is not supported over a window"));
    }
    const auto fold = std::make_shared<const Accumulation>(name, operand, setting);
    if (fold->needsKeys()) throw Error::usage("n must be constant");
    fold->addDemands(demands);
    evaluate = [fold](const Batch& batch, Arena& arena) { return fold->evaluate(batch, {}, arena); };
    make = [fold, bounds = std::make_shared<const WindowBounds>(window, order, setting)] {
      return foldingWindows(fold->reduce(), *bounds);
    };
    return;
  }
  if (window.exists()) throw Error::usage(concat(name, " takes no window"));
  Value input = nullptr;
  if (name == "$locf") {
    make = copiesOf(carryingForward());
    input = operand;
  } else if (name == "$shift") {
    if (order.empty()) throw Error::usage("$shift needs a sortBy");
    make = copiesOf(shifting(operand, setting));
    input = operand["output"];
  } else {
    if (!operand.isObject() || operand.size() != 0) throw wrongValue(concat("the operand of ", name), "{}", operand);
    if (order.parts().size() != 1) throw Error::usage(concat(name, " needs a sortBy of one field"));
    make = copiesOf(ranking(name != "$documentNumber", name != "$denseRank"));
  }
  const Expr expression = setting.compile(input);
  addDemands(demands, expression);
  evaluate = [expression](const Batch& batch, Arena& arena) { return expression.evaluate(batch, arena); };
}

}  // namespace mapfold::pipeline
