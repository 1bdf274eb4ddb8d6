#pragma once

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
  Call(const Expression& expression, Arena& memory) : self(expression), arena(memory) {}

  const Expression& self;
  Arena& arena;
};

enum class Nulls { GiveNull, AreValues };

template <auto Apply, Nulls Rule, class Signature = decltype(Apply)>
class Kernel;

template <auto Apply, Nulls Rule, class Context, class... Operands>
class Kernel<Apply, Rule, Value (*)(Context&, Operands...)> {
 public:
  static Expression of(std::vector<Expression> operands) {
    return ofIndexes(std::move(operands), std::index_sequence_for<Operands...>());
  }

 private:
  template <size_t... I>
  static Expression ofIndexes(std::vector<Expression> operands, std::index_sequence<I...> /*indexes*/) {
    return {.form = onRow<I...>, .batchForm = onRows<I...>, .operands = std::move(operands)};
  }

  [[gnu::always_inline]] static Value apply(Context& call, Operands... values) {
    if (Rule == Nulls::GiveNull && (values.isNull() || ...)) return nullptr;
    return Apply(call, values...);
  }

  template <size_t... I>
  static Value onRow(const Expression& self, const Scope& scope) {
    const std::array values{self.operands[I](scope)...};
    try {
      std::remove_const_t<Context> call(self, scope.arena);
      return apply(call, values[I]...);
    } catch (const Error& error) {
      self.blame(error);
    }
  }

  template <size_t... I>
  static void onRows(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
    const std::array columns{self.operands[I].column(table, rows)...};
    try {
      std::remove_const_t<Context> call(self, table.arena);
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

/// There must be as many operands as the function takes.
template <auto Apply, Nulls Rule = Nulls::GiveNull>
Expression kernel(std::vector<Expression> operands) {
  return Kernel<Apply, Rule>::of(std::move(operands));
}

}  // namespace mapfold
