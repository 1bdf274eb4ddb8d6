#pragma once

#include "query/eval/expression.hpp"
#include "query/language/syntax.hpp"

namespace mapfold {

Expression compileAddedCall(const Syntax& call, std::vector<Expression> operands);

}  // namespace mapfold
