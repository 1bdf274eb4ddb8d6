#pragma once

#include <vector>

#include "query/eval/expression.hpp"
#include "query/language/syntax.hpp"

namespace mapfold {

/// The expression for a call in a functor's arguments, such as `year(at)`.
/// An unknown name or a wrong number of operands is a usage error.
Expression compileCall(const Syntax& call, std::vector<Expression> operands, const TimeZone& zone);

/// The same expression, but a value other than true, false or null is an error.
Expression asCondition(const Syntax& syntax, Expression expression);

}  // namespace mapfold
