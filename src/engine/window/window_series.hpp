#pragma once

#include "engine/window/window_bounds.hpp"

namespace mapfold {

/// The functions that treat a partition as a series of points, whose X is what the rows are sorted by. A `unit` is in
/// milliseconds where that is a date, and zero for numbers.

MakeWindowFunction fillingLinearly();
/// `alpha` is the weight of the newest value.
MakeWindowFunction movingAverage(double alpha);
MakeWindowFunction derivative(WindowBounds bounds, int64_t unit);
MakeWindowFunction integral(WindowBounds bounds, int64_t unit);
/// A reducer of `[X, Y]`.
Reduce covariance(bool ofSample);

}  // namespace mapfold
