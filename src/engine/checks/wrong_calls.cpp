#include "engine/checks/wrong_calls.hpp"

#include <algorithm>
#include <vector>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "functors/written.hpp"
#include "query/eval/call_table.hpp"
#include "query/language/loops.hpp"
#include "query/language/summaries.hpp"

namespace mapfold {
namespace {

using Expressions = std::vector<const Syntax*>;

struct Loop {
  bool isFiltered() const { return step.size() > 2; }

  /// Identities.
  std::string ofArray;
  std::string ofLoop;
  /// The path as it was written, in three parts: "items", "[qty > 1]" and ".sku".
  std::string array;
  std::string step;
  std::string rest;
};

[[noreturn]] void refuseCall(const std::string& cause) {
  throw Error::usage(printable(concat(cause, ". ", option("Options::lenient"), " allows it")));
}

/// It looks into the calls that run loops by themselves only if they are among `summaries`.
void collectLoops(const Syntax& syntax, std::string_view summaries, std::vector<Loop>& loops) {
  if (isSummary(syntax) && !isListed(syntax.name, summaries)) return;
  for (const Syntax& child : syntax.children) collectLoops(child, summaries, loops);
  Buffer identity;
  if (syntax.kind == Syntax::Kind::Steps) appendIdentity(syntax.children[0], identity);
  for (size_t i = 0; i < syntax.steps.size(); ++i) {
    const Syntax::Step& step = syntax.steps[i];
    std::string ofArray(identity.view());
    appendIdentity(step, identity);
    if (!step.each || picksMatch(std::span(syntax.steps).subspan(i))) continue;
    const size_t end = i + 1 < syntax.steps.size() ? syntax.steps[i + 1].start : syntax.text.size();
    loops.push_back({std::move(ofArray), std::string(identity.view()), syntax.text.substr(0, step.start),
                     step.ofObject ? ".*" : concat('[', step.condition.empty() ? "" : step.condition[0].text, ']'),
                     syntax.text.substr(std::min(end, syntax.text.size()))});
  }
}

std::vector<Loop> loopsOf(const Expressions& expressions, std::string_view summaries = "") {
  std::vector<Loop> loops;
  for (const Syntax* expression : expressions) collectLoops(*expression, summaries, loops);
  return loops;
}

void checkWithin(const Syntax& syntax) {
  const bool isLength = syntax.kind == Syntax::Kind::Call && syntax.name == "length" && syntax.children.size() == 1;
  if (isLength && !syntax.children[0].steps.empty() && !syntax.children[0].steps.back().condition.empty()) {
    const std::string& path = syntax.children[0].text;
    refuseCall(
        concat(syntax.text, " is the length of each element that matches: for their number, write count(", path, ')'));
  }
  for (const Syntax& child : syntax.children) isSummary(syntax) ? checkExpression(child) : checkWithin(child);
  for (const Syntax::Step& step : syntax.steps) std::ranges::for_each(step.condition, checkExpression);
}

/// For expressions whose loops move together.
void checkTogether(const Expressions& expressions) {
  const std::vector<Loop> loops = loopsOf(expressions);
  for (const Loop& filtered : loops) {
    for (const Loop& plain : loops) {
      if (!filtered.isFiltered() || plain.step != "[]" || plain.ofArray != filtered.ofArray) continue;
      const std::string matches = filtered.array + filtered.step;
      refuseCall(concat(matches, " and ", plain.array,
                        "[] are two loops, so each match would meet every element: write ", matches, plain.rest,
                        " for the same element, or ", matches, "[0]", filtered.rest, " for the first match"));
    }
  }
  for (const Syntax* expression : expressions) checkWithin(*expression);
}

std::string replaced(std::string text, const std::string& part, std::string_view with) {
  for (size_t at = 0; (at = text.find(part, at)) != kNone; at += with.size()) text.replace(at, part.size(), with);
  return text;
}

void checkSharedLoops(const Syntax& condition, const std::string& optionName, const Expressions& later,
                      const std::string& who) {
  // A list of all elements, or a test of them, is plainly about the whole document.
  const std::vector<Loop> again = loopsOf(later, "count sum avg min max");
  for (const Loop& loop : loopsOf({&condition})) {
    if (std::ranges::find(again, loop.ofLoop, &Loop::ofLoop) == again.end()) continue;
    std::vector<std::string> parts;
    for (const Syntax& part : condition.name == "&&" ? std::span(condition.children) : std::span(&condition, 1)) {
      if (std::ranges::count(loopsOf({&part}), loop.ofLoop, &Loop::ofLoop) != 0) parts.push_back(part.text);
    }
    const std::string test = joined(parts, " && ");
    const std::string written = loop.array + loop.step;
    const std::string ofElement = replaced(replaced(test, written + '.', ""), written, "this");
    const std::string filtered = loop.step == "[]" ? concat(loop.array, '[', ofElement, ']') : "a filtered loop";
    refuseCall(concat(option(optionName), " keeps the whole document if ", test, " holds for one element, so ", who,
                      " would see the other elements too. If that is meant, write any(", test, "); if not, give ", who,
                      ' ', filtered, " in place of ", written));
  }
}

class ReducerCheck {
 public:
  /// Takes the map if that emits no value, and otherwise null.
  explicit ReducerCheck(const Syntax* keyOnly) : keyOnly_(keyOnly) {}

  void check(const Syntax& reducer, Expressions around, const std::string* field) {
    if (reducer.kind == Syntax::Kind::Object) {
      for (size_t i = 0; i < reducer.children.size(); ++i) check(reducer.children[i], around, &reducer.names[i]);
      return;
    }
    const bool isCall = reducer.kind == Syntax::Kind::Call;
    if (isCall ? findCall(reducer.name) != nullptr && !isSummary(reducer) : reducer.kind != Syntax::Kind::Field) {
      for (const Syntax& operand : reducer.children) check(operand, around, &reducer.text);
      return;
    }
    const std::string& name = reducer.kind == Syntax::Kind::Call ? reducer.name : reducer.text;
    const bool isPivot = name == "pivot" && reducer.children.size() == 2;
    for (const Syntax& argument : std::span(reducer.children).first(isPivot ? 1 : reducer.children.size())) {
      around.push_back(&argument);
      arguments.push_back(&argument);
    }
    if (isPivot) return check(reducer.children[1], around, field);
    checkTogether(around);
    const bool isBare = reducer.children.size() == (name == "percentile" ? 1 : 0);
    if (keyOnly_ == nullptr || !isBare) return;
    // A lone sum is how words are counted. Over all documents, it was meant to add something up.
    const bool isOfAll = keyOnly_->children.size() == 1 && keyOnly_->children[0].text == "null";
    const bool needsValues = (name == "sum" && (field != nullptr || isOfAll)) ||
                             isListed(name, "min max avg stddev median percentile first last push set count_distinct");
    if (!needsValues) return;
    refuseCall(concat(keyOnly_->text, " has no value, so ", name, " would see only ones: give it a path, as in ", name,
                      '(', reducer.children.empty() ? "" : reducer.children[0].text + ", ", "PATH)"));
  }

  /// Of all reducers so far.
  Expressions arguments;

 private:
  const Syntax* keyOnly_;
};

}  // namespace

void checkExpression(const Syntax& expression) { checkTogether({&expression}); }

void checkAfterCondition(const Syntax& condition, const std::string& optionName, const Syntax& select) {
  checkSharedLoops(condition, optionName, {&select}, option("Options::select"));
}

void checkFunctors(const std::optional<Syntax>& query, const std::optional<Syntax>& map,
                   const std::optional<Syntax>& reduce) {
  Expressions ofDocument;
  for (const Syntax& argument : map ? std::span(map->children) : std::span<const Syntax>())
    ofDocument.push_back(&argument);
  checkTogether(ofDocument);
  const bool emitsKeyOnly = map && emitsOnlyKeys(*map);
  ReducerCheck reducers(emitsKeyOnly ? &*map : nullptr);
  if (reduce) reducers.check(*reduce, emitsKeyOnly ? ofDocument : Expressions(), nullptr);
  if (emitsKeyOnly) std::ranges::copy(reducers.arguments, std::back_inserter(ofDocument));
  if (query) checkSharedLoops(*query, "Options::query", ofDocument, "the job");
}

}  // namespace mapfold
