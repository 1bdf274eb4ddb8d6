#include "api/selection.hpp"

#include <algorithm>
#include <set>

#include "api/window_calls.hpp"
#include "base/option_names.hpp"
#include "engine/checks/wrong_calls.hpp"
#include "engine/stages/sort_stage.hpp"
#include "pipeline/environment.hpp"
#include "query/language/selection_plan.hpp"
#include "query/mongo/sort_order.hpp"
#include "value/failure.hpp"
#include "value/json/json_reader.hpp"

namespace mapfold {
namespace {

using Dialect = Findings::Dialect;

/// The text is known to be one sound value.
void refuseRepeatedNames(JsonReader& reader, std::string_view optionName) {
  const bool isObject = reader.take('{');
  if (!isObject && !reader.take('[')) return void(reader.readValue());
  std::set<std::string> names;
  for (; !reader.take(isObject ? '}' : ']'); reader.take(',')) {
    if (const std::string name(isObject ? reader.readName() : ""); isObject && !names.insert(name).second) {
      throw Error::usage(
          concat(option(optionName), " has the name ", printable(shortened(name)),
                 " twice in one object, so the first would be lost. In a filter, join the conditions, as in "
                 "{n: {$gt: 1, $lt: 9}}, or list them under $and"));
    }
    refuseRepeatedNames(reader, optionName);
  }
}

bool startsObject(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size())).starts_with('{');
}

/// Names the option in a usage error.
template <class Compile>
auto compiled(const std::string& optionName, const Compile& compile) {
  try {
    return compile();
  } catch (const Error& error) {
    throw Error::usage(concat(option(optionName), ": ", error.what()), error.code());
  }
}

Ordering rankingOf(const Top& top) {
  const auto pick = [top](Value result, Value* rank) {
    *rank = top.rankOf(result);
    if (!top.by.empty() || !rank->isObject()) return;
    throw PlacedError(concat(option("Options::top"), " needs ", option("Top::by", "FIELD"),
                             " to compare values such as ", shortened(rank->toString())),
                      Error::Kind::Usage);
  };
  return {.parts = {{true, top.by, concat(option("Top::by", top.by), " is in no result's value"),
                     splitPath(top.by.empty() ? "value" : "value." + top.by)}},
          .pick = pick,
          .label = option("Options::top"),
          .ofResults = true};
}

/// A filter or a sort of a join's pairs, with `value.left` for `left`.
Value withSidesSpelt(Value specification, Arena& arena) {
  if (specification.isArray()) {
    const std::span<Value> clauses = arena.copyArray(specification.elements());
    for (Value& clause : clauses) clause = withSidesSpelt(clause, arena);
    return Value::arrayOf(clauses);
  }
  if (!specification.isObject()) return specification;
  const std::span<Field> fields = arena.copyArray(specification.fields());
  for (Field& field : fields) {
    if (isSideName(field.name.substr(0, field.name.find('.')))) field.name = arena.copy(concat("value.", field.name));
    if (isListed(field.name, "$and $or $nor")) field.value = withSidesSpelt(field.value, arena);
  }
  return Value::objectOf(fields);
}

class SelectionPlanner {
 public:
  SelectionPlanner(Plan& plan, const Selection& selection)
      : plan_(plan),
        selection_(selection),
        known_(selection.known),
        queryOption_(selection.ofResults ? "Options::having" : "Options::query"),
        sortOption_(selection.ofResults ? "Options::order" : "Options::sort"),
        condition_(selection.condition()) {}

  void addNodes(Runtime* runtime) {
    addFilter(runtime);
    if (const Sample& sample = selection_.sample; sample.count != 0)
      plan_.add(sample, option("Options::sample"), concat("with the seed ", sample.seed));
    std::optional<Node> sort = sortNode();
    std::optional<Syntax> shape;
    std::vector<WindowCalls> calls;
    if (!selection_.select.empty()) {
      compiled("Options::select", [&] {
        shape = known_.parse(selection_.select);
        if (plan_.strict) checkExpression(*shape);
        if (plan_.strict && condition_) checkAfterCondition(*condition_, queryOption_, *shape);
        calls = takeWindowCalls(*shape, known_, selection_.ofResults);
      });
    }
    const uint64_t count = std::max(selection_.top.count, selection_.limit);
    if (!selection_.per.empty() && calls.empty()) calls.emplace_back();
    // The first node orders the documents, and the last limits them.
    for (size_t depth = 0; depth < calls.size(); ++depth)
      addWindow(std::exchange(sort, std::nullopt), std::move(calls[depth]), depth,
                depth + 1 == calls.size() ? count : 0);
    if (calls.empty()) {
      if (sort) plan_.nodes.push_back(*std::move(sort));
      plan_.slice(0, count, option(selection_.ofResults ? "Options::top" : "Options::limit"));
    }
    if (!shape) return;
    const auto planned = compiled("Options::select", [&] { return SelectionPlan::ofShape(*shape, known_.zone); });
    Node& node =
        plan_.add(op::Project{RowSelector(planned), {"Options::select"}}, option("Options::select"), selection_.select);
    addOrigins(node.demands, *planned, "Options::select");
  }

 private:
  /// The selector tells which paths it misses, and these whether any document before a filter or a limit had them.
  static void addOrigins(std::vector<Watch>& demands, const SelectionPlan& planned, const std::string& optionName) {
    for (const auto& [text, path] : planned.origins)
      demands.push_back({{path, true}, optionName, Dialect::Expression, text});
  }

  OwnedValue specificationOf(const std::string& optionName, const OwnedValue& given) const {
    const OwnedValue parsed = given.isString() ? parseOption(optionName, given.bytes()) : given;
    Arena arena;
    return known_.ofPairs ? withSidesSpelt(parsed, arena) : view(parsed);
  }

  void addFilter(Runtime* runtime) {
    if (condition_) {
      const auto compile = [&] {
        Predicate predicate(*condition_, known_.zone);
        if (plan_.strict) checkExpression(*condition_);
        return predicate;
      };
      plan_.add(op::Filter{compiled(queryOption_, compile), {queryOption_}}, option(queryOption_),
                std::string(selection_.query.bytes()));
      return;
    }
    const OwnedValue query = specificationOf(queryOption_, selection_.query);
    if (query.isNull()) return;
    const pipeline::Terms usual{.lenient = !plan_.strict,
                                .seed = [seed = selection_.sample.seed] { return seed; },
                                .scopeOfWhere = [] { return OwnedValue(); }};
    const auto environment = runtime != nullptr
                                 ? std::make_shared<pipeline::Environment>(selection_.terms.value_or(usual), *runtime)
                                 : nullptr;
    const Filter filter(query, environment != nullptr ? &environment->expressions() : nullptr);
    if (filter.matchesAll()) return;
    if (environment != nullptr) environment->prepare();
    plan_.carriesState = plan_.carriesState || (environment != nullptr && environment->carriesState());
    plan_.add(op::Filter{filter, {}, environment}, option(queryOption_), query.toString()).demands =
        watchesOf(filter.demands(), queryOption_);
  }

  /// Of expressions that give one value for each document.
  OptionValues valuesOf(const std::vector<Syntax>& expressions, const std::string& optionName,
                        std::vector<Watch>& demands) const {
    const auto planned = compiled(optionName, [&] {
      for (const Syntax& expression : expressions) {
        if (plan_.strict) checkExpression(expression);
        if (RowSelector({&expression, 1}, known_.zone).loopCount() == 0) continue;
        const std::string text = printable(shortened(expression.text));
        throw Error::usage(concat(text,
                                  " has a value for each element, where one for the document is needed: write sum(",
                                  text, ") or max(", text, "), or give each element a row with ",
                                  option("Options::select"), " and go on after ", option("Options::then")));
      }
      return SelectionPlan::ofArguments(expressions, known_.zone);
    });
    addOrigins(demands, *planned, optionName);
    return {RowSelector(planned), expressions.size(), optionName};
  }

  std::vector<Syntax> parseParts(const std::string& optionName, std::string_view text) const {
    std::vector<Syntax> parts;
    compiled(optionName, [&] {
      for (Syntax& part : parseSyntaxList(text)) parts.push_back(known_.bound(std::move(part)));
    });
    return parts;
  }

  void refuseConstants(const std::vector<Syntax>& parts, const std::string& optionName) const {
    const auto constant = std::ranges::find_if(parts, &Syntax::isConstant);
    if (constant == parts.end()) return;
    throw Error::usage(concat(option(optionName), " takes a path or an expression, but ",
                              printable(shortened(constant->text)), " is a constant; an odd name goes in `backticks`"));
  }

  Node sortByExpressions(std::string_view text) const {
    Ordering ordering{.parts = {}, .label = option(sortOption_), .ofResults = selection_.ofResults};
    std::vector<Syntax> parts = parseParts(sortOption_, text);
    for (Syntax& part : parts) {
      const bool descending = part.kind == Syntax::Kind::Call && part.name == "desc" && part.children.size() == 1;
      if (descending) part = Syntax(std::move(part.children[0]));
      ordering.parts.push_back({descending, part.text});
    }
    refuseConstants(parts, sortOption_);
    std::vector<Watch> demands;
    ordering.paths = ordering.expressions.emplace(valuesOf(parts, sortOption_, demands)).paths();
    return sortOf(std::move(ordering), std::string(text), std::move(demands));
  }

  static Node sortOf(Ordering ordering, std::string text, std::vector<Watch> demands = {}) {
    Node node(op::Sort{std::move(ordering)});
    node.label = node.as<op::Sort>()->ordering.label;
    node.text = std::move(text);
    node.demands = std::move(demands);
    return node;
  }

  std::optional<Node> sortNode() const {
    if (selection_.sort.isString() && !startsObject(selection_.sort.bytes()))
      return sortByExpressions(selection_.sort.bytes());
    const OwnedValue sort = specificationOf(sortOption_, selection_.sort);
    if (const SortOrder order(sort); !order.empty()) {
      return sortOf(Ordering::of(order, option(sortOption_), selection_.ofResults), sort.toString(),
                    watchesOf(demandsOf(order), sortOption_, Dialect::Sort));
    }
    const Top& top = selection_.top;
    if (top.count == 0) return std::nullopt;
    return sortOf(rankingOf(top), concat("the largest ", top.by.empty() ? "value" : top.by));
  }

  void addWindow(std::optional<Node> sort, WindowCalls calls, size_t depth, uint64_t keeps) {
    if (calls.ranks && !sort)
      throw Error::usage(concat("rank() needs ", option(sortOption_), " to tell which rows tie; row() needs none"));
    op::Window window{.order = sort ? sort->as<op::Sort>()->ordering : Ordering{{}, {}},
                      .outputs = std::move(calls.outputs),
                      .readsOrder = calls.ranks,
                      .keeps = keeps};
    window.order.ofResults = selection_.ofResults;
    window.paths = window.order.paths;
    std::vector<Watch> demands = sort ? sort->demands : std::vector<Watch>();
    std::vector<std::string> words;
    if (!selection_.per.empty()) {
      std::vector<Syntax> parts = parseParts("Options::per", selection_.per);
      for (Syntax& part : parts) readAfterWindows(part, depth);
      refuseConstants(parts, "Options::per");
      window.paths.add(window.per.emplace(valuesOf(parts, "Options::per", demands)).paths());
      words.push_back("per " + selection_.per);
    }
    if (sort) words.push_back("by " + sort->text);
    if (window.wraps())
      window.paths.add(window.inputs.emplace(valuesOf(calls.inputs, "Options::select", demands)).paths());
    const char* optionName = window.wraps() ? "Options::select" : "Options::per";
    plan_.add(std::move(window), option(optionName), joined(words, ", ")).demands = std::move(demands);
  }

  Plan& plan_;
  const Selection& selection_;
  const Vocabulary& known_;
  const std::string queryOption_;
  const std::string sortOption_;
  const std::optional<Syntax> condition_;
};

}  // namespace

OwnedValue parseOption(std::string_view optionName, std::string_view text) {
  OwnedValue value;
  try {
    value = OwnedValue::parse(text);
  } catch (const Error& error) {
    throw Error::usage(concat(option(optionName), " takes JSON, such as '",
                              optionName == "Options::sort" || optionName == "Options::order" ? "{value: -1}"
                              : optionName == "pipeline"                                      ? "[{$count: \"n\"}]"
                                                                                              : "{state: \"open\"}",
                              "': ", error.what()));
  }
  Arena arena;
  JsonReader reader(text, arena);
  refuseRepeatedNames(reader, optionName);
  return value;
}

Selection Selection::of(const FindOptions& options) {
  return {.query = toValue(options.query),
          .sample = options.sample,
          .sort = toValue(options.sort),
          .limit = options.limit,
          .per = options.per,
          .select = options.select,
          .known = {options.registry, toValue(options.scope), TimeZone(options.timezone)}};
}

std::optional<Syntax> Selection::condition() const {
  if (!query.isString() || startsObject(query.bytes())) return std::nullopt;
  return compiled(ofResults ? "Options::having" : "Options::query", [this] { return known.parse(query.bytes()); });
}

void addSelection(Plan& plan, const Selection& selection, Runtime* runtime) {
  SelectionPlanner(plan, selection).addNodes(runtime);
}

}  // namespace mapfold
