#include "mapfold/registry.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "functors/builtins.hpp"
#include "query/syntax.hpp"
#include "value/failure.hpp"

namespace mapfold {
namespace {

template <class Functor>
using Entries = std::vector<Registry::Entry<Functor>>;

template <class Functor>
auto findEntry(const Entries<Functor>& entries, std::string_view name) {
  return std::ranges::find_if(entries, [&](const auto& entry) { return entry.help.name == name; });
}

template <class Functor>
void addEntry(Entries<Functor>& entries, Registry::Entry<Functor> entry, std::string_view step) {
  const std::string& name = entry.help.name;
  const auto isNameCharacter = [](char c) {
    return isDigit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
  };
  if (name.empty() || isDigit(name[0]) || !std::ranges::all_of(name, isNameCharacter)) {
    throw Error::usage(concat("the name of a functor has only letters, digits and _, unlike \"", name, '"'));
  }
  if (findEntry(entries, name) != entries.end())
    throw Error::usage(concat("there is a ", step, " functor named ", name, " already"));
  entries.push_back(std::move(entry));
}

template <class Functor>
Functor make(const Entries<Functor>& entries, const Syntax& syntax, Value scope, std::string_view step) {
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
  if (entry == entries.end()) {
    std::vector<std::string> names;
    for (const auto& each : entries) names.push_back(each.help.name);
    const std::string nearest = didYouMean(call.name, names);
    throw Error::usage(concat("there is no ", step, " functor named ", call.name,
                              !nearest.empty() ? nearest
                              : names.empty()
                                  ? ": write JavaScript, or add your own with --load"
                                  : concat(": choose from ", joined(names, ", "), ", or add your own with --load")));
  }
  try {
    Functor functor = entry->make(Arguments(call, scope));
    functor.text = call.text;
    return functor;
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Usage) throw;  // those of `Arguments` name the functor already
    rethrowAt("", concat(step, ' ', call.text));
  } catch (...) {
    rethrowAt("", concat(step, ' ', call.text));
  }
}

Reduce makeReduce(const Entries<Reduce>& entries, const Syntax& syntax, Value scope) {
  if (syntax.kind != Syntax::Kind::Object) return make(entries, syntax, scope, "reduce");
  Reduce reduce;
  reduce.text = syntax.text;
  for (size_t i = 0; i < syntax.children.size(); ++i) {
    reduce.members.push_back({syntax.names[i], makeReduce(entries, syntax.children[i], scope)});
  }
  return reduce;
}

}  // namespace

size_t Arguments::size() const { return call_.children.size(); }

void Arguments::expect(size_t least, size_t most) const {
  if (size() >= least && size() <= most) return;
  const std::string wanted = most == 0          ? "no"
                             : least == most    ? concat(least)
                             : most == SIZE_MAX ? concat(least, " or more")
                                                : concat(least, " to ", most);
  throw Error::usage(concat(call_.name, " takes ", wanted, most == 1 && least == 1 ? " argument" : " arguments",
                            ", not ", size(), ": `mapfold functors` has examples"));
}

OwnedValue Arguments::constant(size_t index) const {
  expect(index + 1, SIZE_MAX);
  const Syntax& argument = call_.children[index];
  if (argument.kind == Syntax::Kind::Literal) return argument.literal;
  throw Error::usage(concat(call_.name, " needs a literal such as 2 or \"text\" in place of ", argument.text));
}

Selector Arguments::select(size_t first) const {
  return compileSelector(std::span(call_.children).subspan(std::min(first, size())));
}

Registry::Registry() {
  addBuiltinMaps(*this);
  addBuiltinReducers(*this);
}

void Registry::add(Entry<Map> entry) { addEntry(maps_, std::move(entry), "map"); }
void Registry::add(Entry<Reduce> entry) { addEntry(reduces_, std::move(entry), "reduce"); }
void Registry::add(Entry<Finalize> entry) { addEntry(finalizes_, std::move(entry), "finalize"); }

Map Registry::map(std::string_view call, Value scope) const { return make(maps_, parseSyntax(call), scope, "map"); }
Reduce Registry::reduce(std::string_view call, Value scope) const {
  return makeReduce(reduces_, parseSyntax(call), scope);
}
Finalize Registry::finalize(std::string_view call, Value scope) const {
  return make(finalizes_, parseSyntax(call), scope, "finalize");
}

std::vector<Help> Registry::calls() { return callHelp(); }

}  // namespace mapfold
