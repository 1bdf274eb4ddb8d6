#include "mapfold/selector.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "query/calls.hpp"
#include "query/expression.hpp"
#include "query/lookups.hpp"
#include "query/syntax.hpp"
#include "value/json_writer.hpp"
#include "value/limits.hpp"

/// A selector is a nest of loops, one for each distinct `[]`, over a table of variables. The first variables are the
/// row. Each lookup and computation stands in the outermost loop that has all its inputs.
namespace mapfold {
namespace {

/// Evaluates an expression into a variable, and then the lookups that start there.
struct Computation {
  std::shared_ptr<const Expression> expression;
  size_t to = 0;
  Lookups lookups{};
};

/// An arena whose copy is a new, empty one.
struct Scratch {
  Scratch() = default;
  Scratch(const Scratch& /*other*/) {}
  Scratch& operator=(const Scratch&) = delete;

  Arena arena;
};

/// The body of one loop. Level 0 runs once for each document.
struct Level {
  Lookups lookups;  ///< From the document, or from the element.
  std::vector<Computation> computations;
  size_t array = 0;
  bool reached = false;
  Scratch scratch;
};

}  // namespace

class Selector::State {
 public:
  using Visit = void (*)(void*, std::span<const Value>);

  std::span<const Value> row() const { return {variables.data(), width}; }

  [[gnu::always_inline]] void run(Level& level, Value start, const Document& document) {
    level.reached = true;
    level.lookups.follow(start, variables.data());
    if (!level.computations.empty()) compute(level, document);
  }

  [[gnu::noinline]] std::span<const Value> runTop(const Document& document) {
    run(top, document, document);
    return row();
  }

  void loop(size_t depth, const Document& document, void* target, Visit visit) {
    Level& level = loops[depth - 1];
    const Value array = variables[level.array];
    // As in MongoDB's $unwind, a value that is no array is one element.
    for (const Value element : array.isArray() || array.isNull() ? array.elements() : std::span(&array, 1)) {
      run(level, element, document);
      if (depth == loops.size()) {
        visit(target, row());
      } else {
        loop(depth + 1, document, target, visit);
      }
    }
  }

  Level& levelAt(size_t depth) { return depth == 0 ? top : loops[depth - 1]; }

  Level top;
  std::vector<Level> loops;
  std::vector<Value> variables;
  size_t width = 0;
  std::vector<std::shared_ptr<const OwnedValue>> constants;  ///< What the variables of literals point to.

 private:
  [[gnu::noinline]] void compute(Level& level, const Document& document) {
    level.scratch.arena.reset();
    const Scope scope{document, level.scratch.arena, variables.data()};
    for (Computation& computation : level.computations) {
      variables[computation.to] = (*computation.expression)(scope);
      computation.lookups.follow(variables[computation.to], variables.data());
    }
  }
};

namespace {

class Compiler {
 public:
  explicit Compiler(Selector::State& state) : state_(state) {}

  void compileArgument(const Syntax& argument, size_t column) {
    if (argument.kind == Syntax::Kind::Literal) {
      state_.variables[column] = *state_.constants.emplace_back(std::make_shared<OwnedValue>(argument.literal));
    } else if (isPath(argument)) {
      compilePath(argument, true, column);
    } else {
      compileComputation(argument, true, column);
    }
  }

 private:
  /// Where lookups start: at a level's document or element, or at the result of one of its computations.
  struct Source {
    size_t level = 0;
    std::optional<size_t> computation{};
  };

  static bool isPath(const Syntax& syntax) {
    return syntax.kind == Syntax::Kind::Field || syntax.kind == Syntax::Kind::Steps;
  }

  /// The same text for all spellings of one value, such as `a.b` and `this.a.b`.
  static void appendIdentity(const Syntax& syntax, Buffer& out) {
    out.push(static_cast<char>(syntax.kind));
    out.appendSized(syntax.name);
    appendJson(out, syntax.literal, JsonStyle::KeepTypes);
    for (const std::string& name : syntax.names) out.appendSized(name);
    out.appendVarint(syntax.children.size());
    for (const Syntax& child : syntax.children) appendIdentity(child, out);
    out.appendVarint(syntax.steps.size());
    for (const Syntax::Step& step : syntax.steps) appendIdentity(step, out);
  }

  static void appendIdentity(const Syntax::Step& step, Buffer& out) {
    out.push(step.each ? '[' : '.');
    out.appendSized(step.name);
  }

  size_t newVariable() {
    state_.variables.emplace_back();
    return state_.variables.size() - 1;
  }

  Source compileComputation(const Syntax& syntax, bool required, size_t to) {
    size_t level = 0;
    auto expression = std::make_shared<const Expression>(compile(syntax, required, level));
    std::vector<Computation>& computations = state_.levelAt(level).computations;
    computations.push_back({std::move(expression), to});
    return {level, computations.size() - 1};
  }

  /// Raises `level` to that of the innermost loop that the expression reads from.
  Expression compile(const Syntax& syntax, bool required, size_t& level) {
    if (syntax.kind == Syntax::Kind::Literal) return Expression::ofConstant(syntax.literal);
    if (isPath(syntax)) {
      const size_t variable = newVariable();
      level = std::max(level, compilePath(syntax, required, variable));
      return Expression::ofVariable(variable);
    }
    std::vector<Expression> operands;
    operands.reserve(syntax.children.size());
    for (const Syntax& child : syntax.children) {
      operands.push_back(compile(child, required && syntax.name != "coalesce", level));
    }
    if (syntax.kind == Syntax::Kind::Call) return compileCall(syntax, std::move(operands));
    if (syntax.kind == Syntax::Kind::Array) return Expression::ofArray(std::move(operands));
    return Expression::ofObject(syntax.names, std::move(operands), false);
  }

  /// Returns the level that gives the variable `to` its value.
  size_t compilePath(const Syntax& path, bool required, size_t to) {
    Source source;
    Buffer identity;
    if (path.kind == Syntax::Kind::Steps) {
      source = compileComputation(path.children[0], required, newVariable());
      appendIdentity(path.children[0], identity);
    }
    auto names = path.steps.begin();
    for (auto step = names; step != path.steps.end(); ++step) {
      appendIdentity(*step, identity);
      if (!step->each) continue;
      const size_t array = newVariable();
      lookupsFrom(source).add({std::exchange(names, step + 1), step}, path.text.substr(0, step->start), required,
                              array);
      source = {loopOver(array, identity.view())};
    }
    lookupsFrom(source).add({names, path.steps.end()}, path.text, required, to);
    return source.level;
  }

  Lookups& lookupsFrom(const Source& source) {
    Level& level = state_.levelAt(source.level);
    return source.computation ? level.computations[*source.computation].lookups : level.lookups;
  }

  /// Returns the loop's level.
  size_t loopOver(size_t array, std::string_view identity) {
    const auto [entry, isNew] = loops_.emplace(identity, state_.loops.size() + 1);
    if (isNew) {
      if (entry->second > kMaxNesting) throw Error::usage(concat("a functor has more than ", kMaxNesting, " []"));
      state_.loops.emplace_back().array = array;
    }
    return entry->second;
  }

  Selector::State& state_;
  std::map<std::string, size_t> loops_;
};

}  // namespace

Selector compileSelector(std::span<const Syntax> arguments) {
  auto state = std::make_unique<Selector::State>();
  state->width = arguments.size();
  state->variables.resize(arguments.size());
  Compiler compiler(*state);
  for (size_t column = 0; column < arguments.size(); ++column) compiler.compileArgument(arguments[column], column);
  return Selector(std::move(state));
}

Selector::Selector(std::unique_ptr<State> state) : state_(std::move(state)), unwinds_(!state_->loops.empty()) {}
Selector::Selector(const Selector& other) : Selector(std::make_unique<State>(*other.state_)) {}
Selector::Selector(Selector&& other) noexcept = default;
Selector::~Selector() = default;

Selector& Selector::operator=(Selector other) noexcept {
  state_ = std::move(other.state_);
  unwinds_ = other.unwinds_;
  return *this;
}

std::span<const Value> Selector::select(const Document& document) {
  State& state = *state_;
  const bool done = state.top.computations.empty() && state.top.lookups.followHints(document, state.variables.data());
  return done ? state.row() : state.runTop(document);
}

void Selector::unwind(const Document& document, void* target, void (*visit)(void*, std::span<const Value>)) {
  select(document);
  state_->loop(1, document, target, visit);
}

void Selector::reportPaths(Emitter& emit) const {
  for (size_t depth = 0; depth <= state_->loops.size(); ++depth) {
    const Level& level = state_->levelAt(depth);
    if (!level.reached) continue;  // a loop that never ran says nothing about the names in its elements
    level.lookups.report(emit);
    for (const Computation& computation : level.computations) computation.lookups.report(emit);
  }
}

}  // namespace mapfold
