#pragma once

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>
#include <vector>

#include "query/eval/expression.hpp"

/// Makes both forms of an expression from one function, `Value apply(Call&, Value...)`, which is inlined into the loop
/// over a batch.
namespace mapfold {

/// What a function can see beside its operands. It may take a subclass, for scratch memory that lasts over a batch.
struct Call {
  Call(const void* prepared, Arena& memory) : detail(prepared), arena(memory) {}

  template <class T>
  const T& detailAs() const {
    return *static_cast<const T*>(detail);
  }

  const void* detail;
  Arena& arena;
};

enum class Nulls { GiveNull, AreValues };

template <auto Apply, Nulls Rule, class Signature = decltype(Apply)>
class Kernel;

template <auto Apply, Nulls Rule, class Context, class... Values>
class Kernel<Apply, Rule, Value (*)(Context&, Values...)> {
 public:
  static constexpr size_t kOperands = sizeof...(Values);

  static Expression of(std::vector<Expression> operands) {
    return ofIndexes(std::move(operands), std::index_sequence_for<Values...>());
  }

  /// As an `Expression::Function`, with a detail that `Bind` makes of the further operands.
  template <auto Bind>
  static Value binding(Operands operands, Arena& arena) {
    if (Rule == Nulls::GiveNull && std::ranges::any_of(operands.first(kOperands), &Value::isNull)) return nullptr;
    const auto detail = Bind(operands.subspan(kOperands));
    std::remove_const_t<Context> call(&detail, arena);
    return [&]<size_t... I>(std::index_sequence<I...>) { return Apply(call, operands[I]...); }
    (std::index_sequence_for<Values...>());
  }

 private:
  template <size_t... I>
  static Expression ofIndexes(std::vector<Expression> operands, std::index_sequence<I...> /*indexes*/) {
    return {.form = onRow<I...>, .batchForm = onRows<I...>, .operands = std::move(operands)};
  }

  [[gnu::always_inline]] static Value apply(Context& call, Values... values) {
    if (Rule == Nulls::GiveNull && (values.isNull() || ...)) return nullptr;
    return Apply(call, values...);
  }

  template <size_t... I>
  static Value onRow(const Expression& self, const Scope& scope) {
    std::array<Value, kOperands> values;
    self.operandValues(scope, values);
    try {
      std::remove_const_t<Context> call(self.detail.get(), scope.arena);
      return apply(call, values[I]...);
    } catch (const Error& error) {
      self.blame(error);
    }
  }

  template <size_t... I>
  static void onRows(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
    std::array<ValueColumn, kOperands> filled;
    self.operandColumns(table, rows, filled);
    const std::array columns{filled[I]...};  // a copy, which no result can alias
    try {
      std::remove_const_t<Context> call(self.detail.get(), table.arena);
      // Mostly the second is a constant. Held in registers, it lets the tests of its type move out of the loop.
      if constexpr (sizeof...(I) == 2) {
        if (columns[1].stride == 0) {
          const Value second = columns[1][0];
          for (const size_t row : rows) results[row] = apply(call, columns[0][row], second);
          return;
        }
      }
      for (const size_t row : rows) results[row] = apply(call, columns[I][row]...);
    } catch (const Error& error) {
      self.blame(error);
    }
  }
};

/// There must be at least as many operands as the function takes.
template <auto Apply, Nulls Rule = Nulls::GiveNull>
Expression kernel(std::vector<Expression> operands) {
  return Kernel<Apply, Rule>::of(std::move(operands));
}

}  // namespace mapfold
