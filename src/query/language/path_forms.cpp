#include "query/language/path_forms.hpp"

#include <algorithm>
#include <memory>

#include "base/text.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

struct WrittenPath {
  std::vector<Syntax::Step> steps;
  std::string text;
  std::optional<size_t> sighting;
};

[[noreturn]] void refuseArray(const std::string& text, size_t start) {
  start = std::min(start, text.size());
  const std::string array = start == 0 ? "this" : text.substr(0, start);
  const std::string rest = concat(start == 0 ? "." : "", text.substr(start));
  throw Error(printable(concat(start == 0 ? "the document" : array, " is an array: write ", array, "[]", rest,
                               " for each element, or ", array, "[0]", rest, " for the first")));
}

/// Goes on where `walk` stopped at an array.
[[gnu::noinline]] Value enterArrays(const Expression& self, Value value, PathView rest) {
  const auto& written = self.detailAs<WrittenPath>();
  for (; !rest.empty(); value = walk(value, rest)) {
    const Syntax::Step& step = written.steps[written.steps.size() - rest.size()];
    if (step.fromEnd == 0 && !rest[0].isIndex()) refuseArray(written.text, step.start);
    value = value[step.fromEnd == 0 ? rest[0].index : value.size() - step.fromEnd];
    rest = rest.subspan(1);
  }
  return value;
}

Value follow(const Expression& self, Value start) {
  PathView rest = self.path;
  const Value value = walk(start, rest);
  return rest.empty() ? value : enterArrays(self, value, rest);
}

Value fromDocument(const Expression& self, const Scope& scope) { return follow(self, scope.document); }

void fromDocuments(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
  const PathInBatch path(table.batch, self.path);
  const Batch::Row* sources = table.sources;
  if (path.copyFromSlot(sources, rows, results)) return;
  for (const size_t row : rows) {
    PathView rest;
    const Value value = path.walk(sources[row], rest);
    results[row] = rest.empty() ? value : enterArrays(self, value, rest);
  }
}

Value followAndNote(const Expression& self, Value start, Sighting* sightings) {
  const Value value = follow(self, start);
  if (const auto& sighting = self.detailAs<WrittenPath>().sighting; sighting && !start.isNull()) {
    const bool empty = start.isArray() && start.size() == 0;
    const Sighting seen = value.exists() ? Sighting::Found : empty ? Sighting::Untried : Sighting::Absent;
    sightings[*sighting] = std::max(sightings[*sighting], seen);
  }
  return value;
}

Value fromValue(const Expression& self, const Scope& scope) {
  return followAndNote(self, self.operands[0](scope), scope.sightings);
}

void fromValues(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
  const ValueColumn starts = self.operands[0].column(table, rows);
  for (const size_t row : rows) results[row] = followAndNote(self, starts[row], table.sightings);
}

Expression withSteps(Expression expression, std::span<const Syntax::Step> steps, const std::string& text,
                     std::optional<size_t> sighting) {
  for (const Syntax::Step& step : steps) expression.path.emplace_back(step.name);
  expression.detail = std::make_shared<WrittenPath>(WrittenPath{{steps.begin(), steps.end()}, text, sighting});
  return expression;
}

Value buildWithSpreads(const Expression& self, const Scope& scope) {
  const auto& object = self.detailAs<Syntax>();
  const std::span<Value> members = scope.arena.allocateArray<Value>(self.operands.size());
  size_t count = 0;
  for (size_t i = 0; i < members.size(); ++i) {
    members[i] = self.operands[i](scope);
    const Syntax& member = object.children[i];
    if (member.spread && !members[i].isObject() && !members[i].isNull()) {
      const std::string text = printable(shortened(member.text));
      throw Error(concat("...", text, " needs an object, found ", describe(members[i]), ": write NAME: ", text,
                         " to keep it as one field"));
    }
    count += member.spread ? members[i].fields().size() : 1;
  }
  const std::span<Field> fields = scope.arena.allocateArray<Field>(count);
  auto next = fields.begin();
  for (size_t i = 0; i < members.size(); ++i) {
    if (object.children[i].spread) {
      next = std::ranges::copy(members[i].fields(), next).out;
    } else {
      *next++ = {object.names[i], nullIfMissing(members[i])};
    }
  }
  return Value::objectOf(fields.first(dropRepeatedNames(fields)));
}

}  // namespace

Expression pathFromDocument(std::span<const Syntax::Step> steps, const std::string& text) {
  return withSteps({.form = fromDocument, .batchForm = fromDocuments}, steps, text, std::nullopt);
}

Expression pathFromValue(Expression start, std::span<const Syntax::Step> steps, const std::string& text,
                         std::optional<size_t> sighting) {
  Expression path{.form = fromValue, .batchForm = fromValues};
  path.operands.push_back(std::move(start));
  return withSteps(std::move(path), steps, text, sighting);
}

Expression spreadObject(const Syntax& object, std::vector<Expression> members) {
  return {.form = buildWithSpreads, .operands = std::move(members), .detail = std::make_shared<Syntax>(object)};
}

}  // namespace mapfold
