#include "api/selection.hpp"

#include <algorithm>
#include <set>

#include "base/option_names.hpp"
#include "engine/checks/wrong_calls.hpp"
#include "engine/stages/sort_stage.hpp"
#include "engine/stages/streaming_stages.hpp"
#include "query/language/added_calls.hpp"
#include "query/language/selection_plan.hpp"
#include "query/mongo/sort_order.hpp"
#include "value/failure.hpp"
#include "value/json/json_reader.hpp"

namespace mapfold {
namespace {

using Dialect = Findings::Dialect;

/// The text is known to be one sound value.
void refuseRepeatedNames(JsonReader& reader, std::string_view flag) {
  const bool isObject = reader.take('{');
  if (!isObject && !reader.take('[')) return void(reader.readValue());
  std::set<std::string> names;
  for (; !reader.take(isObject ? '}' : ']'); reader.take(',')) {
    if (const std::string name(isObject ? reader.readName() : ""); isObject && !names.insert(name).second) {
      throw Error::usage(
          concat(option(flag), " has the name ", printable(shortened(name)),
                 " twice in one object, so the first would be lost. In a filter, join the conditions, as in "
                 "{n: {$gt: 1, $lt: 9}}, or list them under $and"));
    }
    refuseRepeatedNames(reader, flag);
  }
}

bool startsObject(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size())).starts_with('{');
}

/// Names the option in a usage error.
template <class Compile>
auto compiled(const std::string& flag, const Compile& compile) {
  try {
    return compile();
  } catch (const Error& error) {
    throw Error::usage(concat(option(flag), ": ", error.what()), error.code());
  }
}

Ordering rankingOf(const Top& top) {
  const auto pick = [top](Value result, Value* rank) {
    *rank = top.rankOf(result);
    if (!top.by.empty() || !rank->isObject()) return;
    throw PlacedError(concat(option("--top"), " needs ", option("--by", "FIELD"), " to compare values such as ",
                             shortened(rank->toString())),
                      Error::Kind::Usage);
  };
  return {.parts = {{true, top.by, concat(option("--by", top.by), " is in no result's value")}},
          .pick = pick,
          .label = option("--top"),
          .ofResults = true};
}

}  // namespace

Job findJob(const FindOptions& options, std::optional<Output> output) {
  const Selection selection = Selection::of(options);
  Job job(options.execution, {.on = !options.lenient, .zone = selection.zone});
  addSelection(job.plan, selection);
  job.sink = {.output = std::move(output), .keptAs = ""};
  return job;
}

OwnedValue parseOption(std::string_view flag, std::string_view text) {
  OwnedValue value;
  try {
    value = OwnedValue::parse(text);
  } catch (const Error& error) {
    throw Error::usage(concat(option(flag), " takes JSON, such as '",
                              flag == "--sort" || flag == "--order" ? "{value: -1}"
                              : flag == "--pipeline"                ? "[{$count: \"n\"}]"
                                                                    : "{state: \"open\"}",
                              "': ", error.what()));
  }
  Arena arena;
  JsonReader reader(text, arena);
  refuseRepeatedNames(reader, flag);
  return value;
}

Selection Selection::of(const FindOptions& options) {
  return {.query = toValue(options.query),
          .sort = toValue(options.sort),
          .limit = options.limit,
          .select = options.select,
          .zone = TimeZone(options.timezone),
          .registry = options.registry};
}

std::optional<Syntax> Selection::condition() const {
  if (!query.isString() || startsObject(query.bytes())) return std::nullopt;
  return compiled(ofResults ? "--having" : "--query", [this] { return parseSyntax(query.bytes(), registry); });
}

void addSelection(Plan& plan, const Selection& selection) {
  const std::string queryFlag = selection.ofResults ? "--having" : "--query";
  const std::string sortFlag = selection.ofResults ? "--order" : "--sort";
  const auto parsed = [](const std::string& flag, const OwnedValue& value) {
    return value.isString() ? parseOption(flag, value.bytes()) : value;
  };
  const std::optional<Syntax> condition = selection.condition();
  const OwnedValue query = condition ? OwnedValue() : parsed(queryFlag, selection.query);
  const OwnedValue sort = parsed(sortFlag, selection.sort);
  const Filter filter(query);
  const SortOrder order(sort);
  if (condition) {
    const auto compile = [&] {
      Predicate predicate(*condition, selection.zone);
      if (plan.strict) checkExpression(*condition);
      return predicate;
    };
    plan.add(op::Filter{compiled(queryFlag, compile), {queryFlag}}, option(queryFlag),
             std::string(selection.query.bytes()));
  } else if (!filter.matchesAll()) {
    plan.add(op::Filter{filter}, queryFlag.substr(2), query.toString()).demands =
        watchesOf(filter.demands(), queryFlag);
  }
  if (!order.empty()) {
    plan.add(op::Sort{Ordering::of(order, option(sortFlag), selection.ofResults)}, option(sortFlag), sort.toString())
        .demands = watchesOf(demandsOf(order), sortFlag, Dialect::Sort);
  } else if (const Top& top = selection.top; top.count != 0) {
    plan.add(op::Sort{rankingOf(top)}, option("--top"), concat("the largest ", top.by.empty() ? "value" : top.by));
  }
  plan.slice(0, selection.top.count, option("--top"));
  plan.slice(0, selection.limit, option("--limit"));
  if (selection.select.empty()) return;
  const auto shape = compiled("--select", [&] {
    const Syntax syntax = parseSyntax(selection.select, selection.registry);
    auto planned = SelectionPlan::ofShape(syntax, selection.zone);
    if (plan.strict) checkExpression(syntax);
    if (plan.strict && condition) checkAfterCondition(*condition, queryFlag, syntax);
    return planned;
  });
  Node& node = plan.add(op::Project{RowSelector(shape), {"--select"}}, option("--select"), selection.select);
  // The selector tells which paths it misses, and these whether any document before a filter or a limit had them.
  for (const auto& [text, path] : shape->origins)
    node.demands.push_back({{path, true}, "--select", Dialect::Expression, text});
}

}  // namespace mapfold
