#pragma once

#include "mapfold/registry.hpp"
#include "query/eval/expression.hpp"
#include "query/language/syntax.hpp"

namespace mapfold {

/// The same as with no registry, but `Syntax::added` is set wherever one of its calls is named.
Syntax parseSyntax(std::string_view text, const Registry* registry);

Expression compileAddedCall(const Syntax& call, std::vector<Expression> operands);

}  // namespace mapfold
