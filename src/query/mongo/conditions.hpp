#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "query/eval/path_demand.hpp"
#include "query/eval/text_checks.hpp"
#include "query/mongo/expr.hpp"

namespace mapfold {

/// A test of one value: a document, a field or an element.
class FilterNode {
 public:
  virtual ~FilterNode() = default;
  virtual bool test(Value value, const Scope& scope) const = 0;
  /// For documents: writes the rows that pass to `kept`, which may be the batch's own, and returns how many.
  virtual size_t narrow(const Batch& batch, Arena& scratch, Batch::Row* kept) const;
};

using Condition = std::unique_ptr<const FilterNode>;

/// From a callable `(Value)` or `(Value, const Scope&)`.
template <class Test>
Condition makeCondition(Test callable) {
  struct Adapter final : FilterNode {
    explicit Adapter(Test source) : function(std::move(source)) {}
    bool test(Value value, [[maybe_unused]] const Scope& scope) const override {
      if constexpr (std::is_invocable_v<Test, Value>) {
        return function(value);
      } else {
        return function(value, scope);
      }
    }
    Test function;
  };
  return std::make_unique<const Adapter>(std::move(callable));
}

Condition allOf(std::vector<Condition> conditions);
Condition anyOf(std::vector<Condition> conditions);
Condition negated(Condition condition);
/// Holds for a document if the expression's value is truthy.
Condition isTruthyFor(Expr expression);
/// Holds for an array with an element that meets `condition`. With `containersOnly`, an object or an array.
Condition hasElement(bool containersOnly, Condition condition);

/// Holds for a document if `condition` holds for any value that the dotted path reaches, or for a missing one where it
/// breaks off. With `elementsToo`, an array at the end of the path stands for itself and for each of its elements.
Condition atPath(Path path, bool elementsToo, Condition condition);

// The operators on a single value. A malformed operand is a usage error.

/// The strict checks of all conditions on one path.
struct FieldCheck {
  /// For a text that a condition passes over, as its operand has another type. Only a comparison has `accepted`.
  void passOver(Value text, Value operand, unsigned accepted = 0) const;
  /// For a text that a range compares with another.
  void compare(Value text, Value bound, unsigned accepted) const;

  std::string path;
  /// The query has text or `$type` for the path, so its author knows what is there.
  bool expectsText = false;
  /// A condition on the path may stand under `$ne`, `$not` or `$nor`.
  bool mayBeNegated = false;
};
using Checked = std::shared_ptr<const FieldCheck>;

Condition comparesTo(unsigned accepted, Value operand, const Checked& check);
Condition matchesRegex(Value regex, Value options);
/// Equal to one of the values, or matched by one that is a regex.
Condition isAmong(std::span<const Value> values, const Checked& check);
Condition hasType(Value types);
Condition hasSize(Value size);
Condition hasRemainder(Value divisorAndRemainder, const Checked& check);
/// All the bits of the mask, or any, are `set`.
Condition hasBits(Value mask, bool all, bool set, const Checked& check);

}  // namespace mapfold
