#pragma once

#include <vector>

#include "query/eval/call_table.hpp"
#include "query/language/syntax.hpp"

namespace mapfold {

/// The expression for a call in a functor's arguments, such as `year(at)`.
/// An unknown name or a wrong number of operands is a usage error.
Expression compileCall(const Syntax& call, std::vector<Expression> operands, const TimeZone& zone);

/// The same expression, but a value other than true, false or null is an error.
Expression asCondition(const Syntax& syntax, Expression expression);

/// "expected WANTED, found ...: REMEDY". With no remedy, it has the one for arrays, or `try`.
[[noreturn]] void refuseValue(std::string_view wanted, Value found, std::string_view remedy = {});

inline std::string_view textOf(Value value) {
  if (!value.isString()) refuseValue("text", value, value.isArray() ? "" : "convert it with text(...)");
  return value.bytes();
}

/// Any number that is whole and fits.
int64_t wholeOf(Value value);

/// The moment of a date, a timestamp, an ObjectId or a text.
int64_t timeOf(Value value, const TimeZone& zone);

// Calls, or halves of them, whose entry is in another file.
Expression buildJson(CallSite& site);
Expression bucketOfTime(CallSite& site);
Expression textOfTime(CallSite& site);

}  // namespace mapfold
