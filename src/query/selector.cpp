#include "mapfold/selector.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "query/calls.hpp"
#include "query/expression.hpp"
#include "query/syntax.hpp"
#include "value/json_writer.hpp"
#include "value/limits.hpp"

/// A selector is a nest of loops, one for each distinct `[]`, over a table of variables. The first variables are the
/// row. Each lookup and computation stands in the outermost loop that has all its inputs.
namespace mapfold {
namespace {

constexpr size_t kDocument = SIZE_MAX;

/// Follows a run of names from the document or a variable.
struct Lookup {
  struct Step : PathStep {
    size_t hint = SIZE_MAX;  ///< Where the field was last time. Documents of one collection tend to be alike.
    size_t start = 0;        ///< In `text`.
  };

  Value follow(Value value) {
    for (Step& step : steps) {
      const bool hit = value.isObject() && step.hint < value.size() && step.name.equals(value.fields()[step.hint].name);
      value = hit ? value.fields()[step.hint].value : search(value, step);
    }
    return value;
  }

  [[gnu::noinline]] Value search(Value value, Step& step) {
    const Value next = searchIn(value, step);
    found = found || (&step == &steps.back() && next.exists());
    return next;
  }

  Value searchIn(Value value, Step& step) const {
    if (value.isObject()) {
      for (const Field& field : value.fields()) {
        if (!step.name.equals(field.name)) continue;
        step.hint = static_cast<size_t>(&field - value.fields().data());
        return field.value;
      }
    } else if (value.isArray()) {
      if (step.isIndex()) return value[step.index];
      refuseArray(step);
    }
    return {};
  }

  [[noreturn]] void refuseArray(const Step& step) const {
    const std::string array = step.start == 0 ? "this" : text.substr(0, step.start);
    const std::string rest = concat(step.start == 0 ? "." : "", text.substr(step.start));
    throw Error(printable(concat(step.start == 0 ? "the document" : array, " is an array: write ", array, "[]", rest,
                                 " for each element, or ", array, ".0", rest, " for the first")));
  }

  std::vector<Step> steps;
  size_t from = kDocument;
  size_t to = 0;
  bool found = false;
  bool required = true;
  std::string text;
};

/// Evaluates an expression into a variable, and then the lookups that start there.
struct Computation {
  std::shared_ptr<const Expression> expression;
  size_t to = 0;
  std::vector<Lookup> lookups{};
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
  std::vector<Lookup> lookups;
  std::vector<Computation> computations;
  size_t array = 0;
  size_t element = 0;
  bool reached = false;
  Scratch scratch;
};

}  // namespace

class Selector::State {
 public:
  using Visit = void (*)(void*, std::span<const Value>);

  std::span<const Value> row() const { return {variables.data(), width}; }

  [[gnu::always_inline]] void run(Level& level, const Document& document) {
    level.reached = true;
    follow(level.lookups, document);
    if (!level.computations.empty()) compute(level, document);
  }

  void loop(size_t depth, const Document& document, void* target, Visit visit) {
    Level& level = levels[depth];
    const Value array = variables[level.array];
    // As in MongoDB's $unwind, a value that is no array is one element.
    for (const Value element : array.isArray() || array.isNull() ? array.elements() : std::span(&array, 1)) {
      variables[level.element] = element;
      run(level, document);
      if (depth + 1 == levels.size()) {
        visit(target, row());
      } else {
        loop(depth + 1, document, target, visit);
      }
    }
  }

  std::vector<Level> levels{1};
  std::vector<Value> variables;
  size_t width = 0;
  std::vector<std::shared_ptr<const OwnedValue>> constants;  ///< What the variables of literals point to.

 private:
  [[gnu::always_inline]] void follow(std::vector<Lookup>& lookups, const Document& document) {
    Value* const table = variables.data();
    for (Lookup& lookup : lookups) {
      table[lookup.to] = lookup.follow(lookup.from == kDocument ? Value(document) : table[lookup.from]);
    }
  }

  [[gnu::noinline]] void compute(Level& level, const Document& document) {
    level.scratch.arena.reset();
    const Scope scope{document, level.scratch.arena, variables.data()};
    for (Computation& computation : level.computations) {
      variables[computation.to] = (*computation.expression)(scope);
      follow(computation.lookups, document);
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
  /// A variable, and where it gets its value.
  struct Source {
    size_t variable = kDocument;
    size_t level = 0;
    std::optional<size_t> computation{};
  };

  static bool isPath(const Syntax& syntax) {
    return syntax.kind == Syntax::Kind::Path || syntax.kind == Syntax::Kind::Steps;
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
    std::vector<Computation>& computations = state_.levels[level].computations;
    computations.push_back({std::move(expression), to});
    return {to, level, computations.size() - 1};
  }

  /// Raises `level` to that of the innermost loop that the expression reads from.
  Expression compile(const Syntax& syntax, bool required, size_t& level) {
    if (syntax.kind == Syntax::Kind::Literal) return Expression::ofConstant(syntax.literal);
    if (isPath(syntax)) {
      const Source source = compilePath(syntax, required, newVariable());
      level = std::max(level, source.level);
      return Expression::ofVariable(source.variable);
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

  Source compilePath(const Syntax& path, bool required, size_t to) {
    Source source;
    Buffer identity;
    if (path.kind == Syntax::Kind::Steps) {
      source = compileComputation(path.children[0], required, newVariable());
      appendIdentity(path.children[0], identity);
    }
    Lookup lookup;
    for (const Syntax::Step& step : path.steps) {
      appendIdentity(step, identity);
      if (step.each) {
        lookup.text = path.text.substr(0, step.start);
        source = loopOver(addLookup(std::exchange(lookup, {}), source, required, newVariable()), identity.view());
      } else {
        lookup.steps.push_back({PathStep(step.name), SIZE_MAX, step.start});
      }
    }
    lookup.text = path.text;
    return addLookup(std::move(lookup), source, required, to);
  }

  Source addLookup(Lookup lookup, Source source, bool required, size_t to) {
    lookup.from = source.variable;
    lookup.to = source.variable = to;
    lookup.required = required && !lookup.steps.empty();
    Level& level = state_.levels[source.level];
    (source.computation ? level.computations[*source.computation].lookups : level.lookups).push_back(std::move(lookup));
    return source;
  }

  Source loopOver(const Source& array, std::string_view identity) {
    const auto [entry, isNew] = loops_.emplace(identity, state_.levels.size());
    if (isNew) {
      if (entry->second > kMaxNesting) throw Error::usage(concat("a functor has more than ", kMaxNesting, " []"));
      Level& level = state_.levels.emplace_back();
      level.array = array.variable;
      level.element = newVariable();
    }
    return {state_.levels[entry->second].element, entry->second};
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

Selector::Selector(std::unique_ptr<State> state) : state_(std::move(state)), unwinds_(state_->levels.size() > 1) {}
Selector::Selector(const Selector& other) : Selector(std::make_unique<State>(*other.state_)) {}
Selector::Selector(Selector&& other) noexcept = default;
Selector::~Selector() = default;

Selector& Selector::operator=(Selector other) noexcept {
  state_ = std::move(other.state_);
  unwinds_ = other.unwinds_;
  return *this;
}

std::span<const Value> Selector::select(const Document& document) {
  state_->run(state_->levels.front(), document);
  return state_->row();
}

void Selector::unwind(const Document& document, void* target, void (*visit)(void*, std::span<const Value>)) {
  select(document);
  state_->loop(1, document, target, visit);
}

void Selector::reportPaths(Emitter& emit) const {
  const auto report = [&emit](const std::vector<Lookup>& lookups) {
    for (const Lookup& lookup : lookups) {
      if (lookup.required) emit.reportPath(lookup.text, lookup.found);
    }
  };
  // A loop that never ran says nothing about the names in its elements.
  for (const Level& level : state_->levels) {
    if (!level.reached) continue;
    report(level.lookups);
    for (const Computation& computation : level.computations) report(computation.lookups);
  }
}

}  // namespace mapfold
