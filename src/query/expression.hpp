#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/arena.hpp"
#include "mapfold/document.hpp"
#include "value/path.hpp"

namespace mapfold {

class Pattern;

/// What an expression can see. Its result lives as long as all three.
struct Scope {
  const Document& document;
  Arena& arena;
  Value* variables;
};

/// The one evaluator, for functor arguments and for `$expr`. It is immutable, so workers share it.
struct Expression {
  /// Chooses which operands to evaluate.
  using Form = Value (*)(const Expression& self, const Scope& scope);
  /// Takes the values of all operands.
  using Function = Value (*)(std::span<const Value> arguments, Arena& arena);

  static Expression ofConstant(Value value);
  static Expression ofVariable(size_t variable);
  /// Missing elements become null.
  static Expression ofArray(std::vector<Expression> elements);
  /// The names must differ from each other.
  static Expression ofObject(std::vector<std::string> names, std::vector<Expression> values, bool dropMissing);
  /// The function's errors get `label` in front.
  static Expression ofCall(std::string label, Function function, std::vector<Expression> operands);

  Value operator()(const Scope& scope) const { return form(*this, scope); }
  bool isConstant() const;

  Form form = nullptr;
  std::vector<Expression> operands{};
  std::string label{};

  // Each form uses what it needs of these.
  Function function = nullptr;
  size_t nullStops = 0;  ///< If one of this many first operands is null, the later ones are null and not evaluated.
  size_t variable = 0;
  OwnedValue constant{};
  std::vector<std::string> names{};
  std::vector<PathStep> path{};
  std::shared_ptr<const Pattern> pattern{};
};

/// The form of `coalesce` and `$ifNull`: the first operand that is not null, or else the last.
Value firstNotNull(const Expression& self, const Scope& scope);

/// A function of one operand that gives null for null.
template <Value (*Apply)(Value, Arena&)>
Value unlessNull(std::span<const Value> arguments, Arena& arena) {
  return arguments[0].isNull() ? nullptr : Apply(arguments[0], arena);
}

/// The milliseconds since 1970 of a date, a timestamp or an ObjectId.
std::optional<int64_t> momentOf(Value value);

inline Value nullIfMissing(Value value) { return value.exists() ? value : nullptr; }

size_t countCodePoints(std::string_view text);

/// Throws a usage error, such as "mod takes 2 arguments, not 3", unless the count is in range.
void expectArgumentCount(std::string_view name, size_t count, size_t least, size_t most);
inline constexpr size_t kAnyCount = SIZE_MAX;

}  // namespace mapfold
