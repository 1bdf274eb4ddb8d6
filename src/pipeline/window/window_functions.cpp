#include "pipeline/window/window_functions.hpp"

#include <algorithm>

#include "pipeline/demands.hpp"
#include "pipeline/operands.hpp"
#include "pipeline/window/window_folds.hpp"
#include "pipeline/window/window_series.hpp"
#include "query/mongo/operators.hpp"

namespace mapfold::pipeline {
namespace {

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
    return other < partition.size && partition.inputs[other].exists() ? partition.inputs[other] : view(outside);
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
  const bool isSeries = isListed(name, kSeriesFunctions);
  if (!isSeries && !isListed(name, "$rank $denseRank $documentNumber $shift $locf")) {
    if (name == "$accumulator") throw Error::usage("$accumulator cannot run over a window");
    const auto fold = std::make_shared<const Accumulation>(name, operand, setting);
    if (fold->needsKeys()) throw Error::usage("n must be constant");
    fold->addDemands(demands);
    evaluate = [fold](const Batch& batch, Arena& arena) { return fold->evaluate(batch, {}, arena); };
    make = [fold, bounds = std::make_shared<const WindowBounds>(window, order, setting)] {
      return foldingWindows(fold->reduce(), *bounds);
    };
    return;
  }
  if (!isSeries && window.exists()) throw Error::usage(concat(name, " takes no window"));
  Value input = nullptr;
  if (isSeries) {
    input = parseSeriesFunction(name, operand, window, order, setting, *this);
  } else if (name == "$locf") {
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
