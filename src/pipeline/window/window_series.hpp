#pragma once

#include "pipeline/window/window_bounds.hpp"

/// The functions of `$setWindowFields` that treat a partition as a series of points.
namespace mapfold::pipeline {

inline constexpr std::string_view kSeriesFunctions =
    "$linearFill $expMovingAvg $derivative $integral $covariancePop $covarianceSamp";

/// Sets `output.make`, and returns the expression of the input.
Value parseSeriesFunction(std::string_view name, Value operand, Value window, const SortOrder& order,
                          const Setting& setting, WindowOutput& output);

}  // namespace mapfold::pipeline
