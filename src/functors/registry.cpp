#include "mapfold/registry.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "functors/builtins.hpp"
#include "functors/written.hpp"
#include "query/eval/call_table.hpp"
#include "query/language/selector_state.hpp"
#include "query/language/summaries.hpp"
#include "query/language/syntax.hpp"
#include "value/failure.hpp"
#include "value/number/rational.hpp"
#include "value/path_names.hpp"
#include "value/values.hpp"

namespace mapfold {

struct Arguments::State {
  const Syntax& call;
  const Vocabulary& setting;
};

namespace {

/// MongoDB's pipelines write a field as "$name". Here that would be a constant.
void refuseDollarText(Value literal) {
  if (literal.isArray()) std::ranges::for_each(literal.elements(), refuseDollarText);
  if (literal.isObject()) std::ranges::for_each(literal.fields(), refuseDollarText, &Field::value);
  const std::string_view text = literal.isString() ? literal.bytes() : "";
  if (text.size() < 2 || text[0] != '$' || isDigit(text[1]) || !isBareNameCharacter(text[1])) return;
  const std::string name = printable(shortened(text.substr(1)));
  throw Error::usage(concat("\"$", name, "\" is only a text: for the field write ", name,
                            ", and for that very text concat(\"$\", \"", name, "\")"));
}

void refuseDollarTexts(const Syntax& syntax) {
  if (syntax.kind == Syntax::Kind::Literal) refuseDollarText(syntax.literal);
  if (syntax.kind == Syntax::Kind::Object || syntax.kind == Syntax::Kind::Array)
    std::ranges::for_each(syntax.children, refuseDollarTexts);
}

template <class Functor>
using Entries = std::vector<Registry::Entry<Functor>>;

template <class Entry>
auto findEntry(const std::vector<Entry>& entries, std::string_view name) {
  return std::ranges::find_if(entries, [&](const auto& entry) { return entry.help.name == name; });
}

template <class Entry>
void addEntry(std::vector<Entry>& entries, Entry entry, std::string_view kind) {
  const std::string& name = entry.help.name;
  const auto isNameCharacter = [](char c) { return isDigit(c) || c == '_' || isAsciiLetter(c); };
  if (name.empty() || isDigit(name[0]) || !std::ranges::all_of(name, isNameCharacter)) {
    throw Error::usage(concat("the name of a functor has only letters, digits and _, unlike \"", name, '"'));
  }
  if (findEntry(entries, name) != entries.end())
    throw Error::usage(concat("there is a ", kind, " named ", name, " already"));
  entries.push_back(std::move(entry));
}

bool isReducer(const Syntax& syntax, const Registry& registry) {
  return findEntry(registry.reduces(), syntax.kind == Syntax::Kind::Call ? syntax.name : syntax.text) !=
         registry.reduces().end();
}

bool hasReducer(const Syntax& syntax, const Registry& registry) {
  return isReducer(syntax, registry) ||
         std::ranges::any_of(syntax.children, [&](const Syntax& child) { return hasReducer(child, registry); });
}

template <class Functor>
Functor make(const Entries<Functor>& entries, const Syntax& syntax, const Vocabulary& setting, std::string_view step) {
  Syntax bare;
  const bool isBareName = syntax.kind == Syntax::Kind::Field && syntax.steps.size() == 1 && !syntax.steps[0].each;
  if (isBareName) {
    bare.kind = Syntax::Kind::Call;
    bare.text = bare.name = syntax.steps[0].name;
  } else if (syntax.kind != Syntax::Kind::Call || !syntax.steps.empty()) {
    throw Error::usage(concat(step, " takes the name of a functor, perhaps with arguments, not ", syntax.text,
                              step == "map" && syntax.kind == Syntax::Kind::Field
                                  ? concat("; did you mean emit(", syntax.text, ")?")
                                  : ": `mapfold functors` lists them"));
  }
  const Syntax& call = isBareName ? bare : syntax;
  const auto entry = findEntry(entries, call.name);
  if (entry == entries.end() && step == "reduce" && findCall(call.name) != nullptr && !isSummary(call)) {
    throw Error::usage(concat(call.name, " is a call, and no reducer: put it inside one, as in max(", call.text, ')'));
  }
  if (entry == entries.end()) {
    std::vector<std::string> names;
    for (const auto& each : entries) names.push_back(each.help.name);
    const std::string nearest = didYouMean(call.name, names);
    throw Error::usage(
        concat("there is no ", step, " functor named ", call.name,
               !nearest.empty() ? nearest
               : names.empty()
                   ? ": write JavaScript, or add your own with " + option("loadPlugin")
                   : concat(": choose from ", joined(names, ", "), ", or add your own with ", option("loadPlugin")),
               step == "map" && nearest.empty() ? concat(". To group by it, write emit(", call.text, ')') : ""));
  }
  try {
    Functor functor = entry->make(Arguments(Arguments::State{call, setting}));
    functor.text = call.text;
    return functor;
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Usage) throw;  // those of `Arguments` name the functor already
    rethrowAt("", concat(step, ' ', call.text));
  } catch (...) {
    rethrowAt("", concat(step, ' ', call.text));
  }
}

Reduce makeCalculation(const Syntax& syntax, const Vocabulary& known) {
  std::vector<Reduce::Member> members;
  const Syntax calculation = withReducersReplaced(syntax, *known.registry, [&](const Syntax& reducer) {
    members.push_back({concat('r', members.size()), makeReduce(reducer, known)});
    return fieldSyntax(members.back().name, reducer.text);
  });
  const auto selector = std::make_shared<const Selector>(compileSelector({&calculation, 1}, known.zone));
  if (Selector::State::of(*selector).rows.loopCount() != 0) {
    throw Error::usage(concat("reduce gives one value for a key, unlike ", printable(syntax.text),
                              ": step through the result in ", option("Options::select")));
  }
  Reduce reduce = Reduce::fields(std::move(members));
  changeParts(reduce).calculation = selector;
  reduce.text = syntax.text;
  return reduce;
}

}  // namespace

Syntax withReducersReplaced(Syntax calculation, const Registry& registry,
                            const std::function<Syntax(const Syntax& reducer)>& replace) {
  if (isReducer(calculation, registry)) {
    Syntax replaced = replace(calculation);
    replaced.spread = calculation.spread;
    return replaced;
  }
  if (calculation.kind == Syntax::Kind::Field) {
    const std::string path = printable(shortened(calculation.text));
    throw Error::usage(concat(path,
                              " stands outside any reducer, where it has no one value: put it inside one, as in sum(",
                              path, ") or first(", path, ')'));
  }
  for (Syntax& child : calculation.children) child = withReducersReplaced(std::move(child), registry, replace);
  return calculation;
}

Value Calculations::apply(const Selector& calculation, Value results, Arena& arena) {
  Value result;
  own_.try_emplace(&calculation, calculation).first->second.forEach(Document(results), [&](std::span<const Value> row) {
    result = deepCopy(nullIfMissing(row[0]), arena);
  });
  return result;
}

Map makeMap(const Syntax& syntax, const Vocabulary& known) {
  return make(known.registry->maps(), syntax, known, "map");
}

bool emitsOnlyKeys(const Syntax& map) {
  return map.name == "emit" ? map.children.size() == 1 : isListed(map.name, "words ngrams");
}

Reduce makeReduce(const Syntax& syntax, const Vocabulary& known) {
  const Registry& registry = *known.registry;
  const bool byFields = syntax.kind == Syntax::Kind::Object && !syntax.hasSpread();
  if (!byFields && !isReducer(syntax, registry) && hasReducer(syntax, registry)) return makeCalculation(syntax, known);
  if (syntax.kind != Syntax::Kind::Object) return make(registry.reduces(), syntax, known, "reduce");
  if (syntax.hasSpread())
    throw Error::usage(concat("reduce takes a name and a reducer for each field, unlike ", syntax.text));
  std::vector<Reduce::Member> members;
  members.reserve(syntax.children.size());
  for (size_t i = 0; i < syntax.children.size(); ++i) {
    members.push_back({syntax.names[i], makeReduce(syntax.children[i], known)});
  }
  Reduce reduce = Reduce::fields(std::move(members));
  reduce.text = syntax.text;
  return reduce;
}

Value Arguments::scope() const { return view(state_.setting.scope); }

size_t Arguments::size() const { return state_.call.children.size(); }

void Arguments::expect(size_t least, size_t most) const {
  if (size() >= least && size() <= most) return;
  const std::string wanted = most == 0          ? "no"
                             : least == most    ? concat(least)
                             : most == SIZE_MAX ? concat(least, " or more")
                                                : concat(least, " to ", most);
  throw Error::usage(concat(state_.call.name, " takes ", wanted, most == 1 && least == 1 ? " argument" : " arguments",
                            ", not ", size(), ": `mapfold functors` has examples"));
}

OwnedValue Arguments::constant(size_t index) const {
  expect(index + 1, SIZE_MAX);
  const Syntax& argument = state_.call.children[index];
  if (argument.kind == Syntax::Kind::Literal) return argument.literal;
  throw Error::usage(concat(state_.call.name, " needs a literal such as 2 or \"text\" in place of ", argument.text));
}

double Arguments::percent(size_t index) const {
  expect(index + 1, SIZE_MAX);
  const Syntax& argument = state_.call.children[index];
  const double number =
      argument.kind == Syntax::Kind::Literal && argument.literal.isNumber() ? argument.literal.asDouble() : -1;
  if (!(number >= 0 && number <= 100))
    throw Error::usage(concat(state_.call.name, " takes a number from 0 to 100, not ", argument.text));
  if (argument.percent || number == 0 || number >= 1) return number;
  const Decimal fraction = *Decimal::parse(Value(number).toString());
  throw Error::usage(concat(state_.call.name, " takes a percent: for the fraction ", argument.text, " write ",
                            roundToDecimal(toRational(fraction) * 100, 0).toString(),
                            ", and if you mean less than one percent, ", argument.text, '%'));
}

Selector Arguments::select(size_t first, size_t count) const {
  const std::span<const Syntax> rest = std::span(state_.call.children).subspan(std::min(first, size()));
  const std::span<const Syntax> chosen = rest.first(std::min(count, rest.size()));
  std::ranges::for_each(chosen, refuseDollarTexts);
  return compileSelector(chosen, state_.setting.zone);
}

Reduce Arguments::reduce(size_t index) const {
  expect(index + 1, SIZE_MAX);
  return makeReduce(state_.call.children[index], state_.setting);
}

Registry::Registry() {
  addBuiltinMaps(*this);
  addBuiltinReducers(*this);
}

void Registry::add(Entry<Map> entry) { addEntry(maps_, std::move(entry), "map functor"); }
void Registry::add(Entry<Reduce> entry) { addEntry(reduces_, std::move(entry), "reduce functor"); }
void Registry::add(Entry<Finalize> entry) { addEntry(finalizes_, std::move(entry), "finalize functor"); }

void Registry::add(CallEntry entry) {
  if (findCall(entry.help.name) != nullptr)
    throw Error::usage(concat("there is a call named ", entry.help.name, " already"));
  addEntry(addedCalls_, std::move(entry), "call");
}

Map Registry::map(std::string_view call, Value scope, std::string_view timezone) const {
  const Vocabulary known{this, OwnedValue::borrowing(scope), TimeZone(timezone)};
  return makeMap(known.parse(call), known);
}

Reduce Registry::reduce(std::string_view call, Value scope, std::string_view timezone) const {
  const Vocabulary known{this, OwnedValue::borrowing(scope), TimeZone(timezone)};
  return makeReduce(known.parse(call), known);
}

Finalize Registry::finalize(std::string_view call, Value scope, std::string_view timezone) const {
  const Vocabulary known{this, OwnedValue::borrowing(scope), TimeZone(timezone)};
  return make(finalizes_, known.parse(call), known, "finalize");
}

std::vector<Help> Registry::calls() {
  std::vector<Help> all;
  for (const CallKind& call : callTable()) {
    if (!call.summary.empty())
      all.emplace_back(std::string(call.name), std::string(call.summary), std::string(call.example));
  }
  return all;
}

}  // namespace mapfold
