#include "query/language/added_calls.hpp"

#include "query/eval/call_table.hpp"
#include "value/failure.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

Value applyAdded(const Expression& self, Operands operands, Arena& arena) {
  try {
    return deepCopy(view(self.detailAs<detail::AddedCall>().apply(operands)), arena);
  } catch (...) {
    rethrowFrom(self.label);
  }
}

Value addedOnRow(const Expression& self, const Scope& scope) {
  const std::span<Value> values = scope.arena.allocateArray<Value>(self.operands.size());
  self.operandValues(scope, values);
  return applyAdded(self, values, scope.arena);
}

void addedOnRows(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
  const std::span<ValueColumn> columns = table.arena.allocateArray<ValueColumn>(self.operands.size());
  const std::span<Value> values = table.arena.allocateArray<Value>(columns.size());
  self.operandColumns(table, rows, columns);
  for (const size_t row : rows) {
    for (size_t i = 0; i < values.size(); ++i) values[i] = columns[i][row];
    results[row] = applyAdded(self, values, table.arena);
  }
}

}  // namespace

Expression compileAddedCall(const Syntax& call, std::vector<Expression> operands) {
  expectArgumentCount(concat(call.name, "(...)"), operands.size(), call.added->least, call.added->most);
  return {.form = addedOnRow,
          .batchForm = addedOnRows,
          .operands = std::move(operands),
          .label = printable(shortened(call.text)),
          .detail = call.added};
}

}  // namespace mapfold
