#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "query/expression.hpp"

namespace mapfold {

/// One place where an expression reads the document.
struct PathUse {
  PathView path{};  ///< Empty for `$$ROOT`.
  /// The expression allows for its absence: by `$ifNull`, `onNull`, a test of its type or a comparison with null.
  bool optional = false;
  Value comparedWith{};  ///< The constant that `$eq`, `$gt` or the like compares it with, if any.
};

/// A compiled aggregation expression: the operand of `$expr`. It is immutable, so workers share it.
class Expr {
 public:
  /// A malformed expression, or one with an operator that mapfold lacks, is a usage error.
  explicit Expr(Value specification);

  /// The result lives as long as this, the document and the arena.
  Value evaluate(const Document& document, Arena& arena) const;
  void forEachPath(const std::function<void(const PathUse&)>& visit) const;

 private:
  size_t variableCount_ = 0;
  Expression root_;
};

/// The steps of a path in a sort or an expression, where a name that is empty or starts with `$` is a usage error.
std::vector<PathStep> splitFieldPath(std::string_view path);

}  // namespace mapfold
