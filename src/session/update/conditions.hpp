#pragma once

#include <vector>

#include "mapfold/value.hpp"

/// A query as MongoDB simplifies it, before it takes an upsert's fields or the element for `$` from it.
namespace mapfold {

bool holdsExpression(Value query);

/// The paths, with their conditions, that every match meets by the query's own words: those under `$and`, and under an
/// `$or` that leaves no choice.
std::vector<Field> conditionsOf(Value query);

/// The value that an operator such as `$eq` or `$in` sets its path equal to. Missing if there is no one such value.
Value equalValueOf(const Field& operation);

}  // namespace mapfold
