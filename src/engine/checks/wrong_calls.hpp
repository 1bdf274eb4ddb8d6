#pragma once

#include <optional>
#include <string>

#include "query/language/syntax.hpp"

/// The strict checks that need no documents: expressions that run, but hardly as they were meant. Each throws a usage
/// error.
namespace mapfold {

/// For any expression that stands alone.
void checkExpression(const Syntax& expression);
/// For a `--select` that sees what a condition has kept. `optionName` is the condition's.
void checkAfterCondition(const Syntax& condition, const std::string& optionName, const Syntax& select);
/// For a job's functors, as they were written. Each may be unknown, as with C++ and JavaScript.
void checkFunctors(const std::optional<Syntax>& query, const std::optional<Syntax>& map,
                   const std::optional<Syntax>& reduce);

}  // namespace mapfold
