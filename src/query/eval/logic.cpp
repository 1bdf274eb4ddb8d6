#include "query/eval/logic.hpp"

namespace mapfold {
namespace {

/// Takes one more operand into the result so far, and tells whether it decides.
template <bool Decisive, bool ThreeValued>
bool decides(Value operand, Value& result) {
  if (ThreeValued && operand.isNull()) {
    result = nullptr;
    return false;
  }
  const bool decided = isTruthy(operand) == Decisive;
  result = decided ? Value(Decisive) : result;
  return decided;
}

template <bool Decisive, bool ThreeValued>
Expression connect(std::vector<Expression> operands) {
  const auto onRow = [](const Expression& self, const Scope& scope) {
    Value result = !Decisive;
    for (const Expression& operand : self.operands) {
      if (decides<Decisive, ThreeValued>(operand(scope), result)) break;
    }
    return result;
  };
  const auto onRows = [](const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
    for (const size_t row : rows) results[row] = !Decisive;
    RowList open;
    for (const Expression& operand : self.operands) {
      const ValueColumn values = operand.column(table, rows);
      open.clear();
      for (const Batch::Row row : rows) open.addIf(!decides<Decisive, ThreeValued>(values[row], results[row]), row);
      rows = open.rows();
    }
  };
  return {.form = onRow, .batchForm = onRows, .operands = std::move(operands)};
}

const Expression& defaultOf(const Expression& self) {
  if (self.operands.size() % 2 == 0) throw Error("$switch: no case holds, and there is no default");
  return self.operands.back();
}

Value choose(const Expression& self, const Scope& scope) {
  for (size_t i = 0; i + 1 < self.operands.size(); i += 2) {
    if (isTruthy(self.operands[i](scope))) return self.operands[i + 1](scope);
  }
  return defaultOf(self)(scope);
}

void chooseForRows(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
  RowList open;
  for (size_t i = 0; i + 1 < self.operands.size(); i += 2) {
    const ValueColumn tests = self.operands[i].column(table, rows);
    RowList chosen;
    open.clear();
    for (const Batch::Row row : rows) {
      const bool holds = isTruthy(tests[row]);
      chosen.addIf(holds, row);
      open.addIf(!holds, row);
    }
    self.operands[i + 1].fill(table, chosen.rows(), results);
    rows = open.rows();
  }
  if (!rows.empty()) defaultOf(self).fill(table, rows, results);
}

}  // namespace

Expression connective(bool decisive, bool threeValued, std::vector<Expression> operands) {
  const auto make = decisive ? (threeValued ? connect<true, true> : connect<true, false>)
                             : (threeValued ? connect<false, true> : connect<false, false>);
  return make(std::move(operands));
}

Expression choice(std::vector<Expression> operands) {
  return {.form = choose, .batchForm = chooseForRows, .operands = std::move(operands)};
}

}  // namespace mapfold
