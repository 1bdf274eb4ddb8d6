#include "api/selection.hpp"

#include <algorithm>
#include <set>

#include "base/option_names.hpp"
#include "engine/stages/sort_stage.hpp"
#include "engine/stages/streaming_stages.hpp"
#include "query/mongo/sort_order.hpp"
#include "value/failure.hpp"
#include "value/json/json_reader.hpp"
#include "value/path_names.hpp"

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
  return {.parts = {{true, option("--top"), concat(option("--by", top.by), " is in no result's value")}}, .pick = pick};
}

/// Each path of the set, as an expression writes it.
void watchAll(const PathSet& paths, const Path& path, const std::string& text, std::vector<Watch>& watches) {
  if (!path.empty()) watches.push_back({{path, true}, "--select", Dialect::Expression, text});
  for (const PathSet::Branch& branch : paths.branches()) {
    Path longer = path;
    longer.emplace_back(branch.name);
    std::string longerText = text;
    appendPathStep(longerText, branch.name);
    watchAll(branch.inner, longer, longerText, watches);
  }
}

}  // namespace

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
          .lenient = options.lenient};
}

void addSelection(Plan& plan, const Selection& selection) {
  const std::string queryFlag = selection.ofResults ? "--having" : "--query";
  const std::string sortFlag = selection.ofResults ? "--order" : "--sort";
  const auto parsed = [](const std::string& flag, const OwnedValue& value) {
    return value.isString() ? parseOption(flag, value.bytes()) : value;
  };
  const bool isExpression = selection.query.isString() && !startsObject(selection.query.bytes());
  const Filter filter(view(isExpression ? OwnedValue() : parsed(queryFlag, selection.query)));
  const SortOrder order(view(parsed(sortFlag, selection.sort)));
  std::optional<RowSelector> selector;
  if (!selection.select.empty()) {
    selector.emplace(
        compiled("--select", [&] { return RowSelector(std::vector{parseSyntax(selection.select)}, selection.zone); }));
  }

  std::vector<Watch> watches;
  addWatches(watches, filter.demands(), queryFlag, Dialect::Filter);
  for (const SortOrder::Part& part : order.parts())
    watches.push_back({{part.path}, sortFlag, Dialect::Sort, part.text});
  if (selector) watchAll(selector->paths(), {}, "", watches);
  std::optional<size_t> findings;
  if (!selection.lenient && (isExpression || selector || !watches.empty())) {
    findings = plan.add(watchStage(watches, selection.ofResults));
  }

  if (isExpression) {
    const auto compile = [&] { return Predicate(parseSyntax(selection.query.bytes()), selection.zone); };
    plan.add(matchStage(compiled(queryFlag, compile), queryFlag, findings));
  }
  if (!filter.matchesAll()) plan.add(matchStage(filter, selection.ofResults ? "having" : "query"));
  if (!order.empty()) plan.add(sortStage(Ordering::of(order, selection.ofResults ? option(sortFlag) : "")));
  if (order.empty() && selection.top.count != 0) plan.add(sortStage(rankingOf(selection.top)));
  plan.slice(0, selection.top.count);
  plan.slice(0, selection.limit);
  if (!selector) return;
  // The few documents that a limit leaves say nothing of a path that was not watched in all of them.
  const auto judged = [watches, limited = selection.limit != 0 || selection.top.count != 0](std::string_view path) {
    return !limited || std::ranges::any_of(watches, [&](const Watch& watch) { return watch.text == path; });
  };
  plan.add(selectStage(std::move(*selector), "--select", findings, judged));
}

}  // namespace mapfold
