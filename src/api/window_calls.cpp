#include "api/window_calls.hpp"

#include <algorithm>

#include "engine/window/composite_fold.hpp"
#include "engine/window/window_stage.hpp"
#include "functors/written.hpp"
#include "query/eval/call_table.hpp"
#include "query/language/selector_state.hpp"

namespace mapfold {
namespace {

bool isWindowCall(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::Call && isListed(syntax.name, "over running lag lead row rank");
}

bool hasWindowCall(const Syntax& syntax) {
  return isWindowCall(syntax) || std::ranges::any_of(syntax.children, hasWindowCall);
}

Syntax listSyntax(std::vector<Syntax> elements) {
  Syntax list;
  list.kind = Syntax::Kind::Array;
  for (const Syntax& element : elements) list.text += concat(list.text.empty() ? "" : ", ", element.text);
  list.children = std::move(elements);
  return list;
}

/// What `foldingAny` takes for a row. With no arguments, a user's reducer gets the document.
Syntax inputOf(const Reduce& reduce) {
  const Reduce::State& parts = partsOf(reduce);
  std::vector<Syntax> inputs;
  for (const Reduce::Member& member : parts.members) inputs.push_back(inputOf(member.reduce));
  if (parts.arguments != nullptr) std::ranges::copy(syntaxOf(*parts.arguments), std::back_inserter(inputs));
  if (inputs.empty() && parts.trusted && !parts.countsEmits) {
    throw Error::usage(
        concat("in a window call, ", printable(reduce.text), " needs a value to read, as in sum(value)"));
  }
  if (inputs.empty()) inputs.push_back(parseSyntax(parts.countsEmits ? "1" : "this"));
  Syntax own = inputs.size() == 1 && parts.members.empty() ? inputs[0] : listSyntax(std::move(inputs));
  return parts.pivot != nullptr ? listSyntax({syntaxOf(*parts.pivot)[0], std::move(own)}) : own;
}

class WindowCallTaker {
 public:
  explicit WindowCallTaker(Vocabulary known) : known_(std::move(known)) {
    if (known_.registry == nullptr) known_.registry = &builtins_.emplace();
  }

  void rewrite(Syntax& syntax) {
    if (isWindowCall(syntax)) {
      const bool spread = syntax.spread;
      syntax = take(syntax);
      syntax.spread = spread;
      return;
    }
    if (syntax.kind == Syntax::Kind::Field)
      syntax.steps.insert(syntax.steps.begin(), {.name = std::string(Windowing::kRow)});
    for (Syntax& child : syntax.children) rewrite(child);
  }

  WindowCalls calls;

 private:
  /// Of its second argument.
  static int64_t rowsOf(const Syntax& call) {
    const int64_t rows = exactInt(view(call.children[1].literal)).value_or(0);
    if (rows >= 1) return std::min(rows, INT64_MAX / 2);
    throw Error::usage(concat(printable(shortened(call.text)), ": the number of rows is a whole number from 1 up"));
  }

  Syntax add(const Syntax& call, MakeWindowFunction make, Syntax input = {}) {
    calls.outputs.push_back({{}, std::move(make)});
    calls.inputs.push_back(std::move(input));
    return fieldSyntax(Windowing::nameOf(calls.inputs.size() - 1), call.text);
  }

  Syntax take(const Syntax& call) {
    const CallKind& kind = *findCall(call.name);
    const size_t count = call.children.size();
    expectArgumentCount(concat(call.name, "(...)"), count, kind.least, kind.most);
    if (count == 0) {
      calls.ranks = calls.ranks || call.name == "rank";
      return add(call, ranking(call.name == "rank", true));
    }
    const int64_t rows = count == 2 ? rowsOf(call) : 1;
    if (call.name == "lag" || call.name == "lead")
      return add(call, shifting(call.name == "lag" ? -rows : rows, nullptr), call.children[0]);
    WindowBounds bounds;
    if (call.name == "running") bounds.upper.rows = 0;
    if (count == 2) bounds.lower.rows = 1 - rows;
    const size_t before = calls.outputs.size();
    Syntax result = withReducersReplaced(call.children[0], *known_.registry, [&](const Syntax& reducer) {
      const Reduce reduce = makeReduce(reducer, known_);
      return add(call, foldingAny(reduce, bounds, known_.scope), inputOf(reduce));
    });
    if (calls.outputs.size() != before) return result;
    throw Error::usage(concat(printable(shortened(call.text)), " needs a reducer, as in ", call.name, "(count)"));
  }

  Vocabulary known_;
  std::optional<Registry> builtins_;
};

}  // namespace

WindowCalls takeWindowCalls(Syntax& shape, const Vocabulary& known) {
  if (!hasWindowCall(shape)) return {};
  WindowCallTaker taker(known);
  taker.rewrite(shape);
  return std::move(taker.calls);
}

}  // namespace mapfold
