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

/// The path to an output has, as its `name`, a letter for each node up to that which makes it. Others have none.
size_t nodesBefore(const Syntax& syntax) {
  size_t most = syntax.kind == Syntax::Kind::Field ? syntax.name.size() : 0;
  for (const Syntax& child : syntax.children) most = std::max(most, nodesBefore(child));
  return most;
}

Syntax listSyntax(std::vector<Syntax> elements) {
  Syntax list;
  list.kind = Syntax::Kind::Array;
  for (const Syntax& element : elements) list.text += concat(list.text.empty() ? "" : ", ", element.text);
  list.children = std::move(elements);
  return list;
}

/// What `foldingAny` takes for a row. With no arguments, a reducer reads a result's value, and a user's any other
/// document.
Syntax inputOf(const Reduce& reduce, bool ofResults) {
  const Reduce::State& parts = partsOf(reduce);
  std::vector<Syntax> inputs;
  for (const Reduce::Member& member : parts.members) inputs.push_back(inputOf(member.reduce, ofResults));
  if (parts.arguments != nullptr) std::ranges::copy(syntaxOf(*parts.arguments), std::back_inserter(inputs));
  if (inputs.empty() && parts.trusted && !parts.countsEmits && !ofResults) {
    throw Error::usage(concat("in a window call, ", printable(reduce.text), " needs a value to read, as in sum(PATH)"));
  }
  if (inputs.empty()) inputs.push_back(parseSyntax(parts.countsEmits ? "1" : ofResults ? "value" : "this"));
  Syntax own = inputs.size() == 1 && parts.members.empty() ? inputs[0] : listSyntax(std::move(inputs));
  return parts.pivot != nullptr ? listSyntax({syntaxOf(*parts.pivot)[0], std::move(own)}) : own;
}

class WindowCallTaker {
 public:
  WindowCallTaker(Vocabulary known, bool ofResults) : known_(std::move(known)), ofResults_(ofResults) {
    if (known_.registry == nullptr) known_.registry = &builtins_.emplace();
  }

  void rewrite(Syntax& syntax) {
    for (Syntax& child : syntax.children) rewrite(child);
    if (!isWindowCall(syntax)) return;
    const bool spread = syntax.spread;
    syntax = take(syntax);
    syntax.spread = spread;
  }

  std::vector<WindowCalls> nodes{1};

 private:
  /// Of its second argument.
  static int64_t rowsOf(const Syntax& call) {
    const int64_t rows = exactInt(view(call.children[1].literal)).value_or(0);
    if (rows >= 1) return std::min(rows, INT64_MAX / 2);
    throw Error::usage(concat(printable(shortened(call.text)), ": the number of rows is a whole number from 1 up"));
  }

  Syntax add(const Syntax& call, MakeWindowFunction make, std::optional<size_t> looksBack, Syntax input = {}) {
    const size_t depth = nodesBefore(input);
    if (depth == nodes.size()) nodes.emplace_back();
    readAfterWindows(input, depth);
    nodes[depth].outputs.push_back({{}, std::move(make), looksBack});
    nodes[depth].inputs.push_back(std::move(input));
    ++count_;
    Syntax output = fieldSyntax(Windowing::nameOf(nodes[depth].inputs.size() - 1), call.text);
    output.name.assign(depth + 1, 'w');
    return output;
  }

  Syntax take(const Syntax& call) {
    const CallKind& kind = *findCall(call.name);
    const size_t count = call.children.size();
    expectArgumentCount(concat(call.name, "(...)"), count, kind.least, kind.most);
    if (count == 0) {
      nodes[0].ranks = nodes[0].ranks || call.name == "rank";
      return add(call, ranking(call.name == "rank", true), 1);
    }
    const int64_t rows = count == 2 ? rowsOf(call) : 1;
    if (call.name == "lag") return add(call, shifting(-rows, nullptr), rows, call.children[0]);
    if (call.name == "lead") return add(call, shifting(rows, nullptr), std::nullopt, call.children[0]);
    WindowBounds bounds;
    if (call.name == "running") bounds.upper.rows = 0;
    if (count == 2) bounds.lower.rows = 1 - rows;
    const size_t before = count_;
    Syntax result = withReducersReplaced(call.children[0], *known_.registry, [&](const Syntax& reducer) {
      const Reduce reduce = makeReduce(reducer, known_);
      return add(call, foldingAny(reduce, bounds, known_.scope), foldLooksBack(reduce, bounds),
                 inputOf(reduce, ofResults_));
    });
    if (count_ != before) return result;
    throw Error::usage(concat(printable(shortened(call.text)), " needs a reducer, as in ", call.name, "(count)"));
  }

  Vocabulary known_;
  bool ofResults_;
  std::optional<Registry> builtins_;
  size_t count_ = 0;
};

}  // namespace

bool hasWindowCall(const Syntax& syntax) {
  return isWindowCall(syntax) || std::ranges::any_of(syntax.children, hasWindowCall);
}

std::vector<WindowCalls> takeWindowCalls(Syntax& shape, const Vocabulary& known, bool ofResults) {
  if (!hasWindowCall(shape)) return {};
  WindowCallTaker taker(known, ofResults);
  taker.rewrite(shape);
  readAfterWindows(shape, taker.nodes.size());
  return std::move(taker.nodes);
}

void readAfterWindows(Syntax& expression, size_t nodes) {
  for (Syntax& child : expression.children) readAfterWindows(child, nodes);
  if (expression.kind != Syntax::Kind::Field) return;
  expression.steps.insert(expression.steps.begin(), nodes - expression.name.size(),
                          {.name = std::string(Windowing::kRow)});
}

}  // namespace mapfold
