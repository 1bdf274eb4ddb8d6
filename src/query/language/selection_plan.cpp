#include "query/language/selection_plan.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "query/language/calls.hpp"
#include "query/language/loops.hpp"
#include "query/language/path_forms.hpp"
#include "query/language/summaries.hpp"

namespace mapfold {
namespace {

/// Each loop has a table of all variables.
constexpr size_t kMostLoops = 64;

using Steps = std::span<const Syntax::Step>;

bool isPath(const Syntax& syntax) { return syntax.kind == Syntax::Kind::Field || syntax.kind == Syntax::Kind::Steps; }

bool isName(const Syntax::Step& step) { return !step.each && step.fromEnd == 0; }

Path pathOf(Steps steps) {
  Path path;
  for (const Syntax::Step& step : steps) path.emplace_back(step.name);
  return path;
}

void refuseOperators(Value literal) {
  if (literal.isArray()) std::ranges::for_each(literal.elements(), refuseOperators);
  if (!literal.isObject()) return;
  for (const Field& field : literal.fields()) {
    refuseOperatorName(field.name);
    refuseOperators(field.value);
  }
}

bool testsForNull(const Syntax& call) {
  const auto isNull = [](const Syntax& operand) {
    const Value value = operand.literal;
    return operand.kind == Syntax::Kind::Literal &&
           (value.isNull() || (value.isArray() && std::ranges::any_of(value.elements(), &Value::isNull)));
  };
  return (call.name == "==" || call.name == "!=" || call.name == "in") && std::ranges::any_of(call.children, isNull);
}

/// Worth a variable, if it is written more than once.
bool isCostly(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::Call &&
         isListed(syntax.name, "json try time extract extract_all split words replace");
}

std::string identityOf(const Syntax& syntax) {
  Buffer identity;
  appendIdentity(syntax, identity);
  return std::string(identity.view());
}

/// Evaluates its operand only where its variable is still `omitted`, and keeps the result there.
Expression remembered(Expression operand, size_t variable) {
  const auto onRow = [](const Expression& self, const Scope& scope) {
    Value& known = scope.variables[self.variable];
    if (isOmitted(known)) known = self.operands[0](scope);
    return known;
  };
  const auto onRows = [](const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
    const ResultColumn known{table.variables + self.variable, table.stride};
    RowList open;
    for (const Batch::Row row : rows) open.addIf(isOmitted(known[row]), row);
    const ValueColumn fresh = self.operands[0].column(table, open.rows());
    for (const size_t row : open.rows()) known[row] = fresh[row];
    for (const size_t row : rows) results[row] = known[row];
  };
  Expression expression{.form = onRow, .batchForm = onRows, .variable = variable};
  expression.operands.push_back(std::move(operand));
  return expression;
}

/// The values that objects and arrays are made of, but for constants.
void collectMembers(const Syntax& syntax, std::set<const Syntax*>& members) {
  if (syntax.kind == Syntax::Kind::Object || syntax.kind == Syntax::Kind::Array) {
    for (const Syntax& child : syntax.children) collectMembers(child, members);
  } else if (syntax.kind != Syntax::Kind::Literal) {
    members.insert(&syntax);
  }
}

class Compiler {
 public:
  Compiler(SelectionPlan& plan, const TimeZone& zone) : plan_(plan), zone_(zone) {}

  void compileShape(const Syntax& shape) {
    collectMembers(shape, members_);
    compileArguments({&shape, 1});
  }

  void compileArguments(std::span<const Syntax> arguments) {
    plan_.argumentCount = plan_.variableCount = arguments.size();
    for (const Syntax& argument : arguments) countCostlyCalls(argument);
    for (size_t i = 0; i < arguments.size(); ++i) {
      argument_ = i;
      Placed argument = compile(arguments[i], Need::Required);
      if (plan_.isCondition) argument.expression = asCondition(arguments[i], std::move(argument.expression));
      plan_.levels[argument.level].computations.push_back({std::move(argument.expression), i});
    }
    for (size_t level = 1; level < uses_.size(); ++level) {
      const LoopUse& use = uses_[level];
      plan_.levels[level].keepsEmpty = plan_.isCondition || use.onlyInCoalesce || use.members.size() < members_.size();
    }
    excuseTestedPaths();
    refuseSharedOuterLoops();
  }

 private:
  enum class Need { Required, Optional, TestedForNull };

  struct Placed {
    Expression expression;
    size_t level = 0;              ///< Of the innermost loop that it reads from.
    std::optional<Path> origin{};  ///< If it is a path of the document: that, with no steps for its loops.
  };

  struct LoopUse {
    /// The first argument that runs the loop, such as a key, decides whether it is only for `coalesce`.
    size_t argument = 0;
    bool onlyInCoalesce = true;
    std::set<const Syntax*> members{};
    std::optional<Path> origin = Path();
  };

  /// Where a run of steps starts: at a level's document or element, or else at a computed value.
  struct Start {
    size_t level = 0;
    std::optional<Expression> computed{};
  };

  struct CostlyCall {
    size_t count = 0;
    std::optional<size_t> variable{};
  };

  void countCostlyCalls(const Syntax& syntax) {
    if (isCostly(syntax) && ++costly_[identityOf(syntax)].count > 1) return;
    if (isSummary(syntax)) return;
    for (const Syntax& child : syntax.children) countCostlyCalls(child);
  }

  Placed shared(const Syntax& syntax, Placed call) {
    if (!isCostly(syntax) || call.expression.isConstant()) return call;
    CostlyCall& uses = costly_[identityOf(syntax)];
    if (uses.count < 2) return call;
    if (!uses.variable) {
      uses.variable = plan_.variableCount++;
      plan_.levels[call.level].computations.push_back({Expression::ofConstant(omitted()), *uses.variable});
    }
    return {remembered(std::move(call.expression), *uses.variable), call.level};
  }

  Placed compile(const Syntax& syntax, Need need) {
    if (members_.contains(&syntax)) member_ = &syntax;
    if (syntax.percent) {
      throw Error::usage(concat(syntax.text, " is only for percentile: write ", syntax.literal.toString(), " / 100"));
    }
    if (syntax.kind == Syntax::Kind::Literal) {
      refuseOperators(syntax.literal);
      return {Expression::ofConstant(syntax.literal)};
    }
    if (isPath(syntax)) return compilePath(syntax, need);
    if (isSummary(syntax)) return compileSummary(syntax, need);
    // These only refuse, which says more than their reducers would as calls.
    if (syntax.name == "over" || syntax.name == "running")
      return {compileCall(syntax, std::vector<Expression>(1), zone_)};
    if (syntax.name == "coalesce") need = Need::Optional;
    if (plan_.isCondition && testsForNull(syntax)) need = Need::TestedForNull;
    size_t level = 0;
    std::vector<Expression> operands;
    operands.reserve(syntax.children.size());
    for (const Syntax& child : syntax.children) {
      Placed operand = compile(child, need == Need::TestedForNull && !isPath(child) ? Need::Required : need);
      level = std::max(level, operand.level);
      operands.push_back(std::move(operand.expression));
    }
    if (syntax.kind == Syntax::Kind::Call)
      return shared(syntax, {compileCall(syntax, std::move(operands), zone_), level});
    if (syntax.kind == Syntax::Kind::Array) return {Expression::ofArray(std::move(operands)), level};
    if (syntax.hasSpread()) return {spreadObject(syntax, std::move(operands)), level};
    return {Expression::ofObject(syntax.names, std::move(operands), false), level};
  }

  Placed compileSummary(const Syntax& call, Need need) {
    const auto inner = call.children.size() == 1 ? SelectionPlan::ofArguments(call.children, zone_) : nullptr;
    if (inner == nullptr || inner->levels.size() == 1) {
      throw Error::usage(concat(printable(shortened(call.text)), ": in an expression, ", call.name,
                                " takes one path with [], as in ", call.name, "(items[].qty), within one document. ",
                                call.children.size() > 1
                                    ? "For several values, write least(A, B), greatest(A, B) or [A, B]"
                                    : "Over documents, write a reducer such as {n: count, total: sum(x)}, whose "
                                      "results are then value.n and value.total"));
    }
    plan_.paths.add(inner->paths);
    plan_.inner.push_back({inner, need != Need::Optional});
    if (need != Need::Optional) addOrigins(*inner, "", Path());
    return {compileCall(call, {gathering(plan_.inner.size() - 1)}, zone_)};
  }

  /// Beside `orders[].id`, `sum(orders[].items[].qty)` looks like the sum for each order, but would be that for all.
  void refuseSharedOuterLoops() const {
    for (const SelectionPlan::Inner& inner : plan_.inner) {
      const std::span levels = inner.plan->levels;
      if (inner.plan->isCondition) continue;
      for (const SelectionPlan::Level& level : levels.subspan(1, levels.size() - 2)) {
        if (!loops_.contains(level.identity)) continue;
        throw Error::usage(concat("a call such as sum(...) covers the whole document, and cannot move in step with ",
                                  printable(shortened(level.text)),
                                  "[]: group by that element with a reducer, or write JavaScript"));
      }
    }
  }

  Placed compilePath(const Syntax& path, Need need) {
    Start start;
    Buffer identity;
    if (path.kind == Syntax::Kind::Steps) {
      Placed base = compile(path.children[0], need == Need::Optional ? need : Need::Required);
      start = {base.level, std::move(base.expression)};
      appendIdentity(path.children[0], identity);
    }
    auto first = path.steps.begin();
    for (auto step = first; step != path.steps.end(); ++step) {
      appendIdentity(*step, identity);
      if (!step->each) continue;
      const std::string text = path.text.substr(0, step->start);
      Placed container = compileSteps(std::move(start), {std::exchange(first, step + 1), step}, path, text, need);
      const auto condition = step->condition.empty() ? nullptr : SelectionPlan::ofCondition(step->condition[0], zone_);
      if (condition != nullptr && container.origin) addOrigins(*condition, text + "[].", *container.origin);
      if (picksMatch({step, path.steps.end()})) {
        plan_.inner.push_back({condition, true, text + "[]."});
        start = {container.level, matching(std::move(container.expression), plan_.inner.size() - 1)};
        continue;
      }
      start = {loopOver(std::move(container), *step, text, identity.view(), condition)};
      LoopUse& use = uses_[start.level];
      if (use.argument == argument_ && need != Need::Optional) use.onlyInCoalesce = false;
      use.members.insert(member_);
    }
    return compileSteps(std::move(start), {first, path.steps.end()}, path, path.text, need);
  }

  /// `steps` has no loop. `text` is the path as written, up to their end.
  Placed compileSteps(Start start, Steps steps, const Syntax& path, const std::string& text, Need need) {
    const size_t level = start.level;
    std::optional<Path> origin = start.computed ? std::nullopt : uses_[level].origin;
    if (!start.computed) {
      const Steps names(steps.begin(), std::ranges::find_if_not(steps, isName));
      steps = steps.subspan(names.size());
      const std::string written = steps.empty() ? text : text.substr(0, steps[0].start);
      addProbes(level, names, written, need);
      if (origin) std::ranges::copy(pathOf(names), std::back_inserter(*origin));
      if (origin && !names.empty() && need == Need::Required) plan_.origins.emplace_back(written, *origin);
      if (level == 0) {
        plan_.paths.add(pathOf(names));
        start.computed = pathFromDocument(names, path.text);
      } else {
        Expression element = Expression::ofVariable(plan_.levels[level].element);
        start.computed = names.empty() ? std::move(element) : pathFromValue(std::move(element), names, path.text, {});
      }
    }
    if (steps.empty()) return {std::move(*start.computed), level, std::move(origin)};
    // The last element of an array that is always empty is no slip.
    const bool required = need == Need::Required && isName(steps.back());
    const auto sighting = required ? std::optional(newSighting(text)) : std::nullopt;
    return {pathFromValue(std::move(*start.computed), steps, path.text, sighting), level};
  }

  void addOrigins(const SelectionPlan& inner, const std::string& prefix, const Path& above) {
    for (const auto& [text, path] : inner.origins) {
      std::ranges::copy(path, std::back_inserter(plan_.origins.emplace_back(prefix + text, above).second));
    }
  }

  size_t newSighting(std::string text) {
    plan_.required.push_back(std::move(text));
    return plan_.required.size() - 1;
  }

  void addProbes(size_t level, Steps names, const std::string& text, Need need) {
    if (names.empty()) return;
    Path path = pathOf(names);
    if (need == Need::TestedForNull) tested_.emplace_back(level, path);
    if (need == Need::Required) plan_.levels[level].probes.push_back({path, newSighting(text)});
    const std::string& hyphenated = names.back().hyphenated;
    if (hyphenated.empty()) return;
    path.back() = PathStep(hyphenated);
    if (level == 0) plan_.paths.add(path);
    plan_.levels[level].probes.push_back(
        {.path = std::move(path),
         .sighting = newSighting(""),
         .trap = printable(concat(hyphenated, " is a subtraction, but also the name of a field: write `", hyphenated,
                                  "` for the field, or put spaces around the minus"))});
  }

  void excuseTestedPaths() {
    for (const auto& [level, tested] : tested_) {
      for (SelectionPlan::Probe& probe : plan_.levels[level].probes) {
        if (std::ranges::mismatch(tested, probe.path).in1 != tested.end()) continue;
        probe.optionalSteps = std::max(probe.optionalSteps, tested.size());
      }
    }
  }

  /// Returns the loop's level.
  size_t loopOver(Placed container, const Syntax::Step& step, const std::string& text, std::string_view identity,
                  const std::shared_ptr<const SelectionPlan>& condition) {
    const auto [entry, isNew] = loops_.emplace(identity, plan_.levels.size());
    if (!isNew) return entry->second;
    if (loops_.size() > kMostLoops) throw Error::usage(concat("an expression has more than ", kMostLoops, " []"));
    const size_t variable = std::exchange(plan_.variableCount, plan_.variableCount + 2);
    plan_.levels[container.level].computations.push_back({std::move(container.expression), variable});
    plan_.levels.push_back({.container = variable,
                            .element = variable + 1,
                            .text = text,
                            .identity = entry->first,
                            .ofObject = step.ofObject,
                            .condition = condition});
    uses_.push_back({.argument = argument_, .origin = step.ofObject ? std::nullopt : container.origin});
    return entry->second;
  }

  SelectionPlan& plan_;
  const TimeZone& zone_;
  std::map<std::string, size_t> loops_;
  /// For each level.
  std::vector<LoopUse> uses_{1};
  size_t argument_ = 0;
  std::set<const Syntax*> members_;
  const Syntax* member_ = nullptr;
  std::map<std::string, CostlyCall> costly_;
  std::vector<std::pair<size_t, Path>> tested_;
};

}  // namespace

std::shared_ptr<const SelectionPlan> SelectionPlan::ofArguments(std::span<const Syntax> arguments,
                                                                const TimeZone& zone) {
  auto plan = std::make_shared<SelectionPlan>();
  Compiler(*plan, zone).compileArguments(arguments);
  return plan;
}

std::shared_ptr<const SelectionPlan> SelectionPlan::ofShape(const Syntax& shape, const TimeZone& zone) {
  auto plan = std::make_shared<SelectionPlan>();
  Compiler(*plan, zone).compileShape(shape);
  return plan;
}

std::shared_ptr<const SelectionPlan> SelectionPlan::ofCondition(const Syntax& condition, const TimeZone& zone) {
  auto plan = std::make_shared<SelectionPlan>();
  plan->isCondition = true;
  Compiler(*plan, zone).compileArguments({&condition, 1});
  return plan;
}

}  // namespace mapfold
