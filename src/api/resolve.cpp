#include "api/resolve.hpp"

#include <optional>

#include "engine/group/script_language.hpp"
#include "functors/written.hpp"
#include "query/eval/call_table.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

/// A function or an arrow function, perhaps after a comment. No registered functor's text starts like one.
bool looksLikeJavaScript(std::string_view text) {
  const size_t start = std::min(text.find_first_not_of("( \t\r\n"), text.size());
  // Calls around reducers may start with a bracket too: `(max - min) / count`.
  if (text.find('(') < start && text.find("=>") != kNone) return true;
  text.remove_prefix(start);
  if (text.starts_with("//") || text.starts_with("/*")) return true;
  const size_t wordEnd = std::min(text.find_first_of(" \t\r\n(*/="), text.size());
  const size_t next = std::min(text.find_first_not_of(" \t\r\n", wordEnd), text.size());
  return text.substr(0, wordEnd) == "function" || text.substr(next).starts_with("=>");
}

/// True if the text is left to the registry.
bool isRegisteredCall(FunctorInfo& functor) {
  if (!functor.javascript && functor.text.starts_with('@'))
    throw Error::usage("a function cannot be read from a file here: give its text");
  functor.javascript = functor.javascript || looksLikeJavaScript(functor.text);
  return !functor.javascript;
}

void resolveReduce(Reduce& reduce, const Vocabulary& known) {
  if (!partsOf(reduce).isMade()) reduce = makeReduce(known.parse(reduce.text), known);
  for (Reduce::Member& member : changeParts(reduce).members) {
    resolveReduce(member.reduce, known);
    reduce.serial = reduce.serial || member.reduce.serial;
  }
}

void setCombine(Reduce& reduce, bool declared) {
  Reduce::State& parts = changeParts(reduce);
  for (Reduce::Member& member : parts.members) setCombine(member.reduce, declared);
  std::optional<ListReduce>& list = parts.list;
  if (!list) return;
  if (list->emits && list->combine) throw Error::usage("a reducer that emits cannot combine");
  // A reducer that needs its own way to resume does not take its results as values.
  const bool takesItsResults = list->order == ValueOrder::Input && !list->resume && !list->emits;
  if (list->combine && list->order != ValueOrder::Input) throw Error::usage("combine needs ValueOrder::Input");
  list->combine = !reduce.serial && (list->combine || (declared && takesItsResults));
}

}  // namespace

void resolveFunctors(Functors& functors, const Registry* registry, bool combine, std::string_view timezone,
                     bool ofPairs, const Runtime& runtime) {
  Map& map = functors.map;
  Reduce& reduce = functors.reduce;
  Finalize& finalize = functors.finalize;
  OwnedValue& scope = functors.scope;
  if (scope.isNull()) scope = Value::objectOf({});
  if (!scope.isObject()) throw Error::usage(concat("scope must be an object, not ", describe(scope)));
  if (!isGiven(map)) throw Error::usage("a job needs a map functor, such as emit(sec, marks)");
  if (!isGiven(reduce)) throw Error::usage("a job needs a reduce functor, such as sum");
  std::optional<Registry> builtins;
  if (registry == nullptr) registry = &builtins.emplace();

  Vocabulary known{registry, scope, TimeZone(timezone), ofPairs};
  bool readsDocuments = false;
  if (!partsOf(map).isMade() && isRegisteredCall(map)) {
    const Syntax call = known.parse(map.text);
    map = makeMap(call, known);
    readsDocuments = emitsOnlyKeys(call);
  }
  known.ofPairs = ofPairs && readsDocuments;
  if (partsOf(reduce).isMade() || isRegisteredCall(reduce)) resolveReduce(reduce, known);
  if (!partsOf(finalize).make && !finalize.text.empty() && isRegisteredCall(finalize))
    finalize = registry->finalize(finalize.text, scope, timezone);
  if (!partsOf(map).isMade() || !partsOf(reduce).isMade() || (!partsOf(finalize).make && finalize.javascript))
    ScriptLanguage::registered().bind(functors, runtime);
  setCombine(reduce, combine);
}

}  // namespace mapfold
