#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "query/eval/expression.hpp"
#include "query/mongo/expr_function.hpp"

namespace mapfold {

/// One place where an expression reads the document.
struct PathUse {
  PathView path{};  ///< Empty for `$$ROOT`.
  /// The expression allows for its absence: by `$ifNull`, `onNull`, a test of its type or a comparison with null.
  bool optional = false;
  Value comparedWith{};  ///< The constant that `$eq`, `$gt` or the like compares it with, if any.
};

using Draws = std::function<double()>;

/// What an expression can refer to beside its document.
struct ExprEnvironment {
  /// Takes a name such as "new" for `$$new`, and gives where its value will be at each evaluation. Null: there is none.
  std::function<std::shared_ptr<const Value>(std::string_view name)> findVariable{};
  /// Takes a `$function`'s body. Without it, that operator is refused.
  std::function<ExprFunction(std::string_view body)> compileFunction{};
  /// The same for a filter's `$where`. Its function takes the document, and gives a boolean.
  std::function<ExprFunction(std::string_view body)> compileWhere{};
  /// Gives the numbers from 0 up to 1 for one `$rand` or `$sampleRate`, which `site` tells from the others.
  std::function<Draws(const void* site)> makeDraws{};
  /// Gives `$$NOW`.
  std::function<Value()> now{};
  /// Where in its document `$$ROOT` lies.
  Path root{};
};

/// Throws a usage error unless the environment has that member. `name` is what needs it.
template <class Member>
const Member& offered(const Member& member, std::string_view name) {
  if (!member) throw Error::usage(std::string(name) + " is not allowed here");
  return member;
}

/// The operator that `$redact` is made of. It gives what is left of the document, or a missing value.
inline constexpr std::string_view kRedactOperator = "$_internalRedact";

/// A compiled aggregation expression: the operand of `$expr`. It is immutable, so workers share it.
class Expr {
 public:
  /// A malformed expression, or one with an operator that mapfold lacks, is a usage error.
  explicit Expr(Value specification, const ExprEnvironment& environment = {});

  /// The result lives as long as this, the document, the variables' contents and the arena.
  Value evaluate(const Document& document, Arena& arena) const;
  /// The same for each of `batch.rows`, at the number of the row. An error carries no place, and need not be that of
  /// the first row that fails.
  ValueColumn evaluate(const Batch& batch, Arena& arena) const;

  void forEachPath(const std::function<void(const PathUse&)>& visit) const;
  /// All that it reads of a document.
  PathSet paths() const;
  /// Its value, if that depends on nothing.
  std::optional<Value> constant() const;

 private:
  size_t variableCount_ = 0;
  Expression root_;
};

}  // namespace mapfold
