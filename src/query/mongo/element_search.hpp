#pragma once

#include <span>

#include "mapfold/value.hpp"

namespace mapfold {

/// Whether one of the elements equals the value. Where a thread searches one long array again and again, as a
/// `$lookup` does with a variable, it soon finds those that are there in logarithmic time.
bool hasElement(std::span<const Value> elements, Value wanted);

}  // namespace mapfold
