#include "query/mongo/expr_forms.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.hpp"
#include "query/eval/pattern.hpp"
#include "query/mongo/expr.hpp"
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
    throw Error(concat(self.label, ": ", wrongOperand("an array", input).what()));
  return input.isArray() ? input : nullptr;
}

bool fitsLimits(Value value, int depth, size_t& valuesLeft) {
  if (valuesLeft-- == 0 || depth > kMaxNesting) return false;
  const auto fits = [&](Value inner) { return fitsLimits(inner, depth + 1, valuesLeft); };
  if (value.isObject()) return std::ranges::all_of(value.fields(), fits, &Field::value);
  return !value.isArray() || std::ranges::all_of(value.elements(), fits);
}

/// Calls `search(pattern, text)` with the operands of a regex operator, unless one of them is null.
template <class Search>
Value searchOr(Value otherwise, const Expression& self, const Scope& scope, Search search) {
  const Value input = self.operands[0](scope);
  const Value regex = self.operands[1](scope);
  const Value options = self.operands[2](scope);
  try {
    const std::string_view text = input.isNull() ? "" : textOperand(input);
    const auto fresh = self.detail == nullptr ? patternOf(regex, options) : nullptr;
    const Pattern* pattern = self.detail != nullptr ? &self.detailAs<Pattern>() : fresh.get();
    return input.isNull() || pattern == nullptr ? otherwise : search(*pattern, text);
  } catch (const Error& error) {
    self.blame(error);
  }
}

/// `index` counts the code points before the match.
Value describeMatch(const Pattern& pattern, const Pattern::Match& match, size_t index, Arena& arena) {
  const auto textOfGroup = [&](size_t number) {
    const auto group = match.group(number);
    return group ? Value(*group) : nullptr;
  };
  const std::span<Value> captures = arena.allocateArray<Value>(pattern.groupCount());
  for (size_t i = 0; i < captures.size(); ++i) captures[i] = textOfGroup(i + 1);
  return Value::objectOf(arena.copyArray<Field>(
      std::array{Field("match", textOfGroup(0)), Field("idx", index), Field("captures", Value::arrayOf(captures))}));
}

}  // namespace

Value documentPath(const Expression& self, const Scope& scope) {
  return follow(scope.document, self.path, scope.arena);
}

void documentPaths(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
  const PathInBatch path(table.batch, self.path);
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

Value isInSortedConstant(const Expression& self, const Scope& scope) {
  const std::span<const Value> sorted = self.constant.elements();
  return std::binary_search(sorted.begin(), sorted.end(), self.operands[0](scope));
}

std::shared_ptr<const Pattern> patternOf(Value regex, Value options) {
  if (!regex.isNull()) return std::make_shared<const Pattern>(regex, options);
  if (!options.isNull()) textOperand(options);
  return nullptr;
}

Value regexMatch(const Expression& self, const Scope& scope) {
  return searchOr(false, self, scope,
                  [](const Pattern& pattern, std::string_view text) { return Value(pattern.foundIn(text)); });
}

Value regexFind(const Expression& self, const Scope& scope) {
  return searchOr(nullptr, self, scope, [&](const Pattern& pattern, std::string_view text) {
    const auto match = pattern.find(text);
    return match ? describeMatch(pattern, *match, countCodePoints(text.substr(0, match->start())), scope.arena)
                 : nullptr;
  });
}

Value regexFindAll(const Expression& self, const Scope& scope) {
  return searchOr(Value::arrayOf({}), self, scope, [&](const Pattern& pattern, std::string_view text) {
    std::vector<Value> all;
    size_t counted = 0;
    size_t index = 0;
    const size_t used = scope.arena.usedBytes();
    pattern.forEachMatch(text, [&](const Pattern::Match& match) {
      if (match.start() == text.size() && !all.empty()) return;  // MongoDB stops when it has reached the end
      index += countCodePoints(text.substr(counted, match.start() - counted));
      counted = match.start();
      all.push_back(describeMatch(pattern, match, index, scope.arena));
      checkResultSize(scope.arena.usedBytes() - used);
    });
    return Value::arrayOf(scope.arena.copyArray<Value>(all));
  });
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

Value getField(Operands operands, Arena& /*arena*/) {
  const std::string_view name = textOperand(operands[0]);
  return operands[1].exists() && operands[1].isNull() ? nullptr : operands[1][name];
}

}  // namespace mapfold::forms
