#pragma once

#include <string>

#include "mapfold/value.hpp"
#include "query/eval/policy.hpp"

/// The remedies for text that spells numbers, times or booleans. `example` is such a text.
namespace mapfold {

/// It is a date that cannot be read with the month first, as 31/12/2023 is.
bool needsDayFirst(Value example);
/// The better example of two: the one with fewer readings, or else the first.
Value clearerOf(Value first, Value second);

/// The call that reads an expression as what it spells: `number(price)`. `dayFirst` settles a date with two readings.
std::string callThatReads(Value example, std::string_view operand, bool dayFirst = false);

/// The rest of a message, after "these are": what they are, and the call or the operator that reads them.
std::string explainSpelt(Value example, Policy language = Policy::Strict);
/// The same for a path of a filter or a sort, which can convert nothing. `outsidePipeline` is the remedy for options.
std::string explainSpeltPath(Value example, std::string_view path, std::string_view outsidePipeline);

/// An earlier job that reads the path as what it spells, and gives it the name `key` if it has no plain one.
std::string jobThatReads(Value example, std::string_view path);

/// A path with dots between its names, as an expression writes it.
std::string asExpressionPath(std::string_view dotted);

}  // namespace mapfold
