#pragma once

#include <functional>
#include <span>

#include "base/arena.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

/// What a `$function` does. Any thread may call it. Its result lies in the arena.
using ExprFunction = std::function<Value(std::span<const Value> arguments, Arena& arena)>;

}  // namespace mapfold
