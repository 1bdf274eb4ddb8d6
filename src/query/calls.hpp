#pragma once

#include <vector>

#include "query/expression.hpp"
#include "query/syntax.hpp"

namespace mapfold {

/// The expression for a call in a functor's arguments, such as `year(at)`.
/// An unknown name or a wrong number of operands is a usage error.
Expression compileCall(const Syntax& call, std::vector<Expression> operands);

}  // namespace mapfold
