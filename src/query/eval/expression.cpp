#include "query/eval/expression.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "value/firm_error.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

Value giveConstant(const Expression& self, const Scope& /*scope*/) { return self.constant; }

Value giveVariable(const Expression& self, const Scope& scope) { return scope.variables[self.variable]; }

void copyColumn(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
  const ValueColumn values = self.column(table, rows);
  for (const size_t row : rows) results[row] = values[row];
}

/// The values of the first operands, side by side for each row.
Value* operandTable(const Expression& self, size_t width, const ScopeTable& table, Batch::Rows rows) {
  Value* values = table.arena.allocateArray<Value>((rows.back() + size_t{1}) * width).data();
  RowList open;
  Batch::Rows wanted = rows;
  for (size_t i = 0; i < width; ++i) {
    const ResultColumn column{values + i, width};
    if (wanted.size() != rows.size()) {
      for (const size_t row : rows) column[row] = nullptr;
    }
    self.operands[i].fill(table, wanted, column);
    if (i >= self.nullStops || i + 1 == width) continue;
    open.clear();
    for (const Batch::Row row : wanted) open.addIf(!column[row].isNull(), row);
    wanted = open.rows();
  }
  return values;
}

/// A node that is made from the values of all its operands, which `Make` may keep or change.
template <Value (*Make)(const Expression&, std::span<Value>, Arena&)>
Expression ofAllOperands(std::vector<Expression> operands) {
  return {.form =
              [](const Expression& self, const Scope& scope) {
                const std::span<Value> values = scope.arena.allocateArray<Value>(self.operands.size());
                self.operandValues(scope, values);
                return Make(self, values, scope.arena);
              },
          .batchForm =
              [](const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
                const size_t width = self.operands.size();
                Value* values = operandTable(self, width, table, rows);
                for (const size_t row : rows) results[row] = Make(self, {values + row * width, width}, table.arena);
              },
          .operands = std::move(operands)};
}

Value makeArray(const Expression& /*self*/, std::span<Value> elements, Arena& /*arena*/) {
  for (Value& element : elements) element = nullIfMissing(element);
  return Value::arrayOf(elements);
}

template <bool DropMissing>
Value makeObject(const Expression& self, std::span<Value> values, Arena& arena) {
  const std::span<Field> fields = arena.allocateArray<Field>(values.size());
  size_t count = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!DropMissing || values[i].exists()) fields[count++] = {self.names[i], nullIfMissing(values[i])};
  }
  return Value::objectOf(fields.first(count));
}

Value callFunction(const Expression& self, std::span<Value> arguments, Arena& arena) {
  try {
    return self.function(arguments, arena);
  } catch (const Error& error) {
    self.blame(error);
  }
}

Value firstNotNull(const Expression& self, const Scope& scope) {
  Value value;
  for (const Expression& operand : self.operands) {
    value = operand(scope);
    if (!value.isNull()) break;
  }
  return value;
}

void firstNotNullOfRows(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
  RowList open;
  for (const Expression& operand : self.operands) {
    operand.fill(table, rows, results);
    open.clear();
    for (const Batch::Row row : rows) open.addIf(results[row].isNull(), row);
    rows = open.rows();
  }
}

}  // namespace

Expression Expression::ofConstant(Value value) {
  return {.form = giveConstant, .batchForm = copyColumn, .constant = value};
}

Expression Expression::ofVariable(size_t variable) {
  return {.form = giveVariable, .batchForm = copyColumn, .variable = variable};
}

Expression Expression::ofArray(std::vector<Expression> elements) {
  return ofAllOperands<makeArray>(std::move(elements));
}

Expression Expression::ofObject(std::vector<std::string> names, std::vector<Expression> values, bool dropMissing) {
  Expression object = dropMissing ? ofAllOperands<makeObject<true>>(std::move(values))
                                  : ofAllOperands<makeObject<false>>(std::move(values));
  object.names = std::move(names);
  return object;
}

Expression Expression::ofFirstNotNull(std::vector<Expression> operands) {
  return {.form = firstNotNull, .batchForm = firstNotNullOfRows, .operands = std::move(operands)};
}

Expression Expression::ofCall(std::string label, Function function, std::vector<Expression> operands,
                              size_t nullStops) {
  Expression call = ofAllOperands<callFunction>(std::move(operands));
  call.label = std::move(label);
  call.function = function;
  call.nullStops = nullStops;
  return call;
}

ValueColumn Expression::column(const ScopeTable& table, Batch::Rows rows) const {
  if (isConstant()) return {&constant, 0};
  if (form == giveVariable) return {table.variables + variable, table.stride};
  Value* results = table.arena.allocateArray<Value>(rows.empty() ? 0 : rows.back() + size_t{1}).data();
  fill(table, rows, {results});
  return {results};
}

void Expression::operandValues(const Scope& scope, std::span<Value> values) const {
  bool stopped = false;
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = stopped ? nullptr : operands[i](scope);
    stopped = stopped || (i < nullStops && values[i].isNull());
  }
}

void Expression::operandColumns(const ScopeTable& table, Batch::Rows rows, std::span<ValueColumn> columns) const {
  // Only what is computed can fail, so paths and constants need no stop.
  const auto isComputed = [](const Expression& operand) { return !operand.operands.empty(); };
  const bool stops =
      nullStops != 0 && std::ranges::any_of(std::span(operands).subspan(1, columns.size() - 1), isComputed);
  const Value* values = stops ? operandTable(*this, columns.size(), table, rows) : nullptr;
  for (size_t i = 0; i < columns.size(); ++i) {
    columns[i] = stops ? ValueColumn{values + i, columns.size()} : operands[i].column(table, rows);
  }
}

bool Expression::isConstant() const { return form == giveConstant; }

Expression Expression::folded() && {
  if (!std::ranges::all_of(operands, &Expression::isConstant)) return std::move(*this);
  Arena arena;
  return ofConstant((*this)({Document(Value()), arena, nullptr}));
}

void Expression::blame(const Error& error) const {
  if (error.kind() == Error::Kind::Cancelled) throw error;
  const Error labelled(concat(label, ": ", error.what()), Error::Kind::Job,
                       error.kind() == Error::Kind::Job ? error.code() : 0);
  if (dynamic_cast<const FirmError*>(&error) != nullptr) throw FirmError(labelled);
  throw Error(labelled);
}

void Expression::rowByRow(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
  for (const size_t row : rows) {
    results[row] = self({table.batch.document(table.sources[row]), table.arena, table.variables + row * table.stride,
                         table.sightings, table.inner});
  }
}

std::optional<int64_t> momentOf(Value value) {
  switch (value.type()) {
    case Type::Date:
      return value.bits();
    case Type::Timestamp:
      return static_cast<int64_t>(static_cast<uint64_t>(value.bits()) >> 32) * 1000;
    case Type::ObjectId:
      return int64_t{__builtin_bswap32(loadBytes<uint32_t>(value.bytes().data()))} * 1000;
    default:
      return std::nullopt;
  }
}

void checkResultSize(size_t bytes) {
  if (bytes > kMaxDocumentBytes)
    throw Error(concat("the result passes the limit of ", kMaxDocumentBytes >> 20, " MiB"));
}

}  // namespace mapfold
