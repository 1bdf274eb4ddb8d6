#include <algorithm>
#include <array>

#include "engine/window/window_folds.hpp"
#include "engine/window/window_series.hpp"
#include "pipeline/group/accumulation.hpp"
#include "pipeline/stages.hpp"
#include "query/mongo/operands.hpp"

namespace mapfold::pipeline {
namespace {

constexpr std::string_view kSeriesFunctions =
    "$linearFill $expMovingAvg $derivative $integral $covariancePop $covarianceSamp";

/// A missing `window` is the whole partition.
WindowBounds boundsOf(Value window, const SortOrder& order, const Setting& setting) {
  WindowBounds bounds;
  if (window.exists()) expectFields(window, "documents range unit", 0);
  if (window.size() == 0) return bounds;
  const Value unit = window["unit"];
  const bool byRows = window["documents"].exists();
  if (byRows ? window.size() != 1 : !window["range"].exists()) {
    throw wrongValue("window", "{documents: [FROM, TO]}, or {range: [FROM, TO]} with a unit for dates", window);
  }
  const Value pair = window[byRows ? "documents" : "range"];
  if (!pair.isArray() || pair.size() != 2) throw wrongValue("a window", "an array of two bounds", pair);
  std::vector<OwnedValue> offsets;
  for (WindowBounds::Bound* bound : {&bounds.lower, &bounds.upper}) {
    const Value written = pair[bound == &bounds.lower ? 0 : 1];
    if (written == "unbounded") continue;
    const OwnedValue& offset =
        offsets.emplace_back(written == "current" ? Value(0) : view(constantOf("a bound", written, setting)));
    if (!offset.isNumber()) throw wrongValue("a bound", "a number, \"current\" or \"unbounded\"", written);
    if (byRows || written == "current") {
      bound->rows = std::clamp<int64_t>(wholeOf("a bound", offset), INT64_MIN / 2, INT64_MAX / 2);
    } else if (unit.exists()) {
      const int64_t amount = wholeOf("a bound with a unit", offset);
      bound->value.emplace(
          view(object({{"$dateAdd", object({{"startDate", "$at"}, {"unit", unit}, {"amount", amount}})}})));
    } else {
      bound->value.emplace(view(object({{"$add", array({"$at", offset})}})));
    }
  }
  if (offsets.size() == 2 && offsets[0] > offsets[1]) throw wrongValue("a window", "one from low to high", pair);
  if (byRows && !offsets.empty() && order.empty()) throw Error::usage("a window with bounds needs a sortBy");
  if (byRows) return bounds;
  if (order.parts().size() != 1 || order.parts()[0].descending) {
    throw Error::usage("a range needs a sortBy of one field, in ascending order");
  }
  bounds.rangeType = unit.exists() ? Type::Date : Type::Int32;
  return bounds;
}

/// Zero for no unit.
int64_t millisOf(Value unit) {
  static constexpr std::array<std::pair<std::string_view, int64_t>, 6> kUnits = {{{"millisecond", 1},
                                                                                  {"second", 1000},
                                                                                  {"minute", 60'000},
                                                                                  {"hour", 3'600'000},
                                                                                  {"day", 86'400'000},
                                                                                  {"week", 604'800'000}}};
  if (!unit.exists()) return 0;
  for (const auto& [name, millis] : kUnits) {
    if (unit == name) return millis;
  }
  throw wrongValue("unit", "week, day, hour, minute, second or millisecond", unit);
}

double alphaOf(Value operand) {
  expectFields(operand, "input N alpha", 1);
  if (operand.size() != 2) throw Error::usage("$expMovingAvg needs either N or alpha");
  const Value given = operand["alpha"];
  if (given.exists() && !(given.isNumber() && given > 0 && given < 1))
    throw wrongValue("alpha", "between 0 and 1", given);
  return given.exists() ? given.asDouble() : 2 / (static_cast<double>(wholeOf("N", operand["N"], 1)) + 1);
}

/// Sets `make`, and returns the expression of the input.
Value parseSeriesFunction(std::string_view name, Value operand, Value window, const SortOrder& order,
                          const Setting& setting, MakeWindowFunction& make) {
  const WindowBounds bounds = boundsOf(window, order, setting);
  if (name.starts_with("$covariance")) {
    if (!operand.isArray() || operand.size() != 2)
      throw wrongValue("its operand", "an array of two expressions", operand);
    make = folding(covariance(name == "$covarianceSamp"), bounds);
    return operand;
  }
  if (name == "$expMovingAvg" ? order.empty() : order.parts().size() != 1) {
    throw Error::usage(concat(name, " needs a sortBy", name == "$expMovingAvg" ? "" : " of one field"));
  }
  if (name == "$linearFill" || name == "$expMovingAvg") {
    if (window.exists()) throw Error::usage(concat(name, " takes no window"));
    make = name == "$linearFill" ? fillingLinearly() : movingAverage(alphaOf(operand));
    return name == "$linearFill" ? operand : operand["input"];
  }
  expectFields(operand, "input unit", 1);
  const int64_t unit = millisOf(operand["unit"]);
  if (name == "$derivative" && !window.exists()) throw Error::usage("$derivative needs a window");
  make = name == "$integral" ? integral(bounds, unit) : derivative(bounds, unit);
  return operand["input"];
}

/// One such as `{$sum: "$n", window: {documents: [-1, 0]}}`.
WindowOutput outputOf(Value specification, const SortOrder& order, const Setting& setting,
                      std::vector<PathDemand>& demands) {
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
    return {[fold](const Batch& batch, Arena& arena) { return fold->evaluate(batch, {}, arena); },
            folding(fold->reduce(), boundsOf(window, order, setting))};
  }
  if (!isSeries && window.exists()) throw Error::usage(concat(name, " takes no window"));
  MakeWindowFunction make;
  Value input = nullptr;
  if (isSeries) {
    input = parseSeriesFunction(name, operand, window, order, setting, make);
  } else if (name == "$locf") {
    make = carryingForward();
    input = operand;
  } else if (name == "$shift") {
    if (order.empty()) throw Error::usage("$shift needs a sortBy");
    expectFields(operand, "output by default", 2);
    OwnedValue outside = constantOf("default", nullIfMissing(operand["default"]), setting);
    make = shifting(wholeOf("by", operand["by"]), std::move(outside));
    input = operand["output"];
  } else {
    if (!operand.isObject() || operand.size() != 0) throw wrongValue(concat("the operand of ", name), "{}", operand);
    if (order.parts().size() != 1) throw Error::usage(concat(name, " needs a sortBy of one field"));
    make = ranking(name != "$documentNumber", name != "$denseRank");
  }
  const Expr expression = setting.compile(input);
  addDemands(demands, expression);
  return {[expression](const Batch& batch, Arena& arena) { return expression.evaluate(batch, arena); }, make};
}

}  // namespace

void parseSetWindowFields(const StageCall& call) {
  expectFields(call.operand, "output partitionBy sortBy", 1);
  const Expr partitionBy = call.setting.compile(nullIfMissing(call.operand["partitionBy"]));
  const SortOrder order(call.operand["sortBy"]);
  std::vector<PathDemand> demands = demandsOf(order);
  addDemands(demands, partitionBy);
  std::vector<WindowOutput> outputs;
  std::vector<Field> places;
  const Value specifications = expectObject("output", call.operand["output"]);
  for (const auto& [name, specification] : specifications.fields()) {
    try {
      outputs.push_back(outputOf(specification, order, call.setting, demands));
    } catch (const Error&) {
      blame(concat("the field ", printable(shortened(name))));
    }
    places.emplace_back(name, nullptr);
  }
  call.add(Windowing{Ordering::of(order, call.label), std::move(outputs), pathsOf(demands), partitionBy,
                     Projection::ofSet(Value::objectOf(places))},
           demands);
}

}  // namespace mapfold::pipeline
