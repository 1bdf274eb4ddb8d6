#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "query/eval/kernel.hpp"
#include "query/language/syntax.hpp"

/// What the files of calls share. Each has a table of its own.
namespace mapfold {

/// One call in an expression, with its operands compiled.
struct CallSite {
  /// Takes away the last operand, which must be a literal. `wanted` says of what kind, for the usage error.
  OwnedValue takeLiteral(std::string_view wanted);
  [[noreturn]] void refuse(std::string_view problem) const;

  const Syntax& syntax;
  std::vector<Expression> operands;
  const TimeZone& zone;
};

struct CallKind {
  std::string_view name;
  size_t least;
  size_t most;
  Expression (*build)(CallSite& site);
  /// Empty for an operator.
  std::string_view summary{};
  std::string_view example{};
};

std::span<const CallKind> logicCalls();
std::span<const CallKind> numberCalls();
std::span<const CallKind> timeCalls();
std::span<const CallKind> textCalls();
std::span<const CallKind> structureCalls();

/// The `build` of a call that needs nothing prepared.
template <auto Apply, Nulls Rule = Nulls::GiveNull>
Expression plain(CallSite& site) {
  return kernel<Apply, Rule>(std::move(site.operands));
}

template <Expression::Function Apply>
Expression variadic(CallSite& site) {
  return Expression::ofCall("", Apply, std::move(site.operands));
}

template <class Detail>
Expression withDetail(Expression expression, Detail detail) {
  expression.detail = std::make_shared<const Detail>(std::move(detail));
  return expression;
}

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
