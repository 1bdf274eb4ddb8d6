#pragma once

#include "query/language/calls.hpp"

/// Calls such as `max(scores[].score)`, which run the loops in their argument by themselves, within one document.
namespace mapfold {

/// Their one operand is the array of the argument's values.
std::span<const CallKind> summaryCalls();

bool isSummary(const Syntax& syntax);

/// The array of all rows of `Scope::inner[selector]`.
Expression gathering(size_t selector);

/// The elements of the container for which `Scope::inner[condition]` holds, as an array.
Expression matching(Expression container, size_t condition);

}  // namespace mapfold
