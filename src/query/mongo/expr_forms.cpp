#include "query/mongo/expr_forms.hpp"

#include <algorithm>
#include <vector>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "query/mongo/expr_function.hpp"
#include "value/limits.hpp"
#include "value/values.hpp"

namespace mapfold::forms {
namespace {

/// Through an array, a path gives the array of what it finds in the objects there. A number is only ever a name.
Value follow(Value value, std::span<const PathStep> path, Arena& arena) {
  value = walk(value, path);
  if (path.empty()) return value;
  const std::span<Value> found = arena.allocateArray<Value>(value.size());
  size_t count = 0;
  for (const Value element : value.elements()) {
    const Value inner = element.isObject() ? follow(element, path, arena) : Value();
    if (inner.exists()) found[count++] = inner;
  }
  return Value::arrayOf(found.first(count));
}

/// An array or null.
Value inputOf(const Expression& self, const Scope& scope) {
  const Value input = self.operands[0](scope);
  if (!input.isNull() && !input.isArray())
    throw typeError(concat(self.label, ": ", wrongOperand("an array", input).what()));
  return input.isArray() ? input : nullptr;
}

bool fitsLimits(Value value, int depth, size_t& valuesLeft) {
  if (valuesLeft-- == 0 || depth > kMaxNesting) return false;
  const auto fits = [&](Value inner) { return fitsLimits(inner, depth + 1, valuesLeft); };
  if (value.isObject()) return std::ranges::all_of(value.fields(), fits, &Field::value);
  return !value.isArray() || std::ranges::all_of(value.elements(), fits);
}

/// Missing if it is pruned.
Value redacted(const Expression& self, const Scope& scope, Value value) {
  if (value.isArray()) {
    const std::span<Value> kept = scope.arena.allocateArray<Value>(value.size());
    size_t count = 0;
    for (const Value element : value.elements()) {
      if (const Value rest = redacted(self, scope, element); rest.exists()) kept[count++] = rest;
    }
    return Value::arrayOf(kept.first(count));
  }
  if (!value.isObject()) return value;
  scope.variables[self.variable] = value;
  const Value verdict = self.operands[1](scope);
  if (verdict == "keep" || verdict == "prune") return verdict == "keep" ? value : Value();
  if (verdict != "descend") throw wrongOperand("$$DESCEND, $$PRUNE or $$KEEP", verdict);
  const std::span<Field> kept = scope.arena.allocateArray<Field>(value.size());
  size_t count = 0;
  for (const Field& field : value.fields()) {
    if (const Value rest = redacted(self, scope, field.value); rest.exists()) kept[count++] = {field.name, rest};
  }
  return Value::objectOf(kept.first(count));
}

}  // namespace

Value documentPath(const Expression& self, const Scope& scope) {
  return follow(scope.document, self.path, scope.arena);
}

void documentPaths(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
  const PathInBatch path(table.batch, self.path);
  if (path.copyFromSlot(table.sources, rows, results)) return;
  for (const size_t row : rows) {
    PathView rest;
    const Value value = path.walk(table.sources[row], rest);
    results[row] = rest.empty() ? value : follow(value, rest, table.arena);
  }
}

Value variablePath(const Expression& self, const Scope& scope) {
  return follow(scope.variables[self.variable], self.path, scope.arena);
}

Value outerVariablePath(const Expression& self, const Scope& scope) {
  return follow(self.detailAs<Value>(), self.path, scope.arena);
}

Value let(const Expression& self, const Scope& scope) {
  for (size_t i = 0; i + 1 < self.operands.size(); ++i) scope.variables[self.variable + i] = self.operands[i](scope);
  return self.operands.back()(scope);
}

void letForRows(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
  for (size_t i = 0; i + 1 < self.operands.size(); ++i) {
    self.operands[i].fill(table, rows, {table.variables + self.variable + i, table.stride});
  }
  self.operands.back().fill(table, rows, results);
}

Value mapElements(const Expression& self, const Scope& scope) {
  const Value input = inputOf(self, scope);
  if (input.isNull()) return input;
  const std::span<Value> results = scope.arena.allocateArray<Value>(input.size());
  for (size_t i = 0; i < results.size(); ++i) {
    scope.variables[self.variable] = input[i];
    results[i] = nullIfMissing(self.operands[1](scope));
  }
  return Value::arrayOf(results);
}

Value filterElements(const Expression& self, const Scope& scope) {
  const Value input = inputOf(self, scope);
  if (input.size() == 0) return input;
  const auto limit = static_cast<size_t>(self.operands[2](scope).asInt());
  const std::span<Value> kept = scope.arena.allocateArray<Value>(std::min(input.size(), limit));
  size_t count = 0;
  for (size_t i = 0; i < input.size() && count < limit; ++i) {
    scope.variables[self.variable] = input[i];
    if (isTruthy(self.operands[1](scope))) kept[count++] = input[i];
  }
  return Value::arrayOf(kept.first(count));
}

Value filterLimit(Operands operands, Arena& /*arena*/) {
  return operands[0].isNull() ? INT64_MAX : intOperand(operands[0], 1);
}

/// It feeds on its own result, which could so outgrow the stack or the memory.
Value reduceElements(const Expression& self, const Scope& scope) {
  const Value input = inputOf(self, scope);
  if (input.isNull()) return input;
  const size_t used = scope.arena.usedBytes();
  Value result = self.operands[1](scope);
  for (const Value element : input.elements()) {
    scope.variables[self.variable] = element;
    scope.variables[self.variable + 1] = result;
    result = self.operands[2](scope);
    size_t valuesLeft = kMaxDocumentBytes / sizeof(Value);
    if (scope.arena.usedBytes() - used > kMaxDocumentBytes || !fitsLimits(result, 0, valuesLeft)) {
      throw Error(concat("$reduce: its values pass the limit of ", kMaxDocumentBytes >> 20, " MiB, or of nesting ",
                         kMaxNesting));
    }
  }
  return result;
}

Value sortElements(const Expression& self, const Scope& scope) {
  const Value input = inputOf(self, scope);
  if (input.isNull()) return input;
  const std::span<Value> elements = scope.arena.copyArray(input.elements());
  const auto keyOf = [](Value element, const Path& path) {
    return path.empty() ? element : element.isObject() ? nullIfMissing(valueAt(element, path)) : nullptr;
  };
  std::stable_sort(elements.begin(), elements.end(), [&](Value left, Value right) {
    for (const auto& [path, descending] : self.detailAs<std::vector<SortKey>>()) {
      if (const int order = compare(keyOf(left, path), keyOf(right, path))) return (order > 0) == descending;
    }
    return false;
  });
  const SortKey& first = self.detailAs<std::vector<SortKey>>()[0];
  const std::span<Value> keys = scope.arena.allocateArray<Value>(elements.size());
  std::ranges::transform(elements, keys.begin(), [&](Value element) { return keyOf(element, first.path); });
  try {
    if (std::ranges::any_of(keys, &Value::isString)) checkSorted(keys, first.descending);
  } catch (const Error& error) {
    self.blame(error);
  }
  return Value::arrayOf(elements);
}

Value callOutside(const Expression& self, const Scope& scope) {
  const Value arguments = self.operands[0](scope);
  try {
    return self.detailAs<ExprFunction>()(arrayOperand(arguments), scope.arena);
  } catch (const Error& error) {
    self.blame(error);
  }
}

Value draw(const Expression& self, const Scope& /*scope*/) { return self.detailAs<Draws>()(); }

Value redact(const Expression& self, const Scope& scope) { return redacted(self, scope, self.operands[0](scope)); }

Value getField(Operands operands, Arena& /*arena*/) {
  const std::string_view name = textOperand(operands[0]);
  return operands[1].exists() && operands[1].isNull() ? nullptr : operands[1][name];
}

}  // namespace mapfold::forms
