#include "query/mongo/expr.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "query/mongo/expr_forms.hpp"
#include "query/mongo/operands.hpp"
#include "query/mongo/operators.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

/// The fields of `object` in the order of `parameters`, of which the first `required` must be there.
std::vector<Value> namedOperands(std::string_view name, Value object, std::string_view parameters, size_t required) {
  try {
    expectFields(object, parameters, required);
  } catch (const Error&) {
    blame(name);
  }
  std::vector<Value> values;
  for (const std::string_view parameter : split(parameters, ' '))
    values.push_back(object[parameter].exists() ? object[parameter] : omitted());
  return values;
}

Expression folded(Expression expression) { return std::move(expression).folded(); }

/// `use` is how the parent uses the expression.
void visitPaths(const Expression& expression, PathUse use, const std::function<void(const PathUse&)>& visit) {
  use.path = expression.path;
  if (expression.form == forms::documentPath) visit(use);
  const std::string& name = expression.label;
  const std::vector<Expression>& operands = expression.operands;
  const bool compares = isListed(name, "$eq $ne $gt $gte $lt $lte");
  const bool hasOnNull = isListed(name, "$convert $dateToString $dateFromString") &&
                         !(operands.back().isConstant() && isOmitted(operands.back().constant));
  for (size_t i = 0; i < operands.size(); ++i) {
    PathUse inner{.optional = use.optional || isListed(name, "$type $isNumber $isArray") || (hasOnNull && i == 0) ||
                              (name == "$ifNull" && i + 1 < operands.size())};
    if (compares && operands[1 - i].isConstant()) {
      inner.comparedWith = operands[1 - i].constant;
      inner.optional = inner.optional || inner.comparedWith.isNull();
    }
    visitPaths(operands[i], inner, visit);
  }
}

class Compiler {
 public:
  Compiler(size_t& variableCount, const ExprEnvironment& environment)
      : variableCount_(variableCount), environment_(environment) {}

  Expression compile(Value source) {
    if (source.isString() && source.bytes().starts_with('$')) return compilePath(source.bytes().substr(1));
    if (source.isArray()) return folded(Expression::ofArray(compileEach(source.elements())));
    if (!source.isObject()) return Expression::ofConstant(source);
    if (!isOperation(source)) return compileObject(source);
    if (source.size() != 1) {
      throw Error::usage(concat("an expression must have one operator, but this is ", describe(source)));
    }
    if (source.fields()[0].name == "$rand") return compileRandom(source);
    return compileOperation(source.fields()[0].name, source.fields()[0].value);
  }

 private:
  struct Variable {
    std::string_view name;
    size_t index;
  };

  std::vector<Expression> compileEach(std::span<const Value> sources) {
    std::vector<Expression> expressions;
    expressions.reserve(sources.size());
    for (const Value source : sources) expressions.push_back(compile(source));
    return expressions;
  }

  std::vector<Expression> compileList(std::string_view name, Value source, size_t least, size_t most) {
    const std::span<const Value> sources = source.isArray() ? source.elements() : std::span(&source, 1);
    expectArgumentCount(name, sources.size(), least, most);
    return compileEach(sources);
  }

  Expression rootPath(Path path) const {
    path.insert(path.begin(), environment_.root.begin(), environment_.root.end());
    return {.form = forms::documentPath, .batchForm = forms::documentPaths, .path = std::move(path)};
  }

  Expression currentPath(Path path) const {
    if (!redacted_) return rootPath(std::move(path));
    return {.form = forms::variablePath, .variable = *redacted_, .path = std::move(path)};
  }

  Expression compilePath(std::string_view text) const {
    if (!text.starts_with('$')) return currentPath(splitFieldPath(text));
    const size_t dot = text.find('.');
    const std::string_view name = text.substr(1, dot - 1);
    auto path = dot == std::string_view::npos ? std::vector<PathStep>() : splitFieldPath(text.substr(dot + 1));
    if (name == "ROOT") return rootPath(std::move(path));
    if (name == "CURRENT") return currentPath(std::move(path));
    if (name == "NOW") return Expression::ofConstant(path.empty() ? offered(environment_.now, "$$NOW")() : Value());
    if (redacted_ && isListed(name, "DESCEND PRUNE KEEP"))
      return Expression::ofConstant(name == "KEEP" ? "keep" : name == "PRUNE" ? "prune" : "descend");
    if (name == "REMOVE") return Expression::ofConstant({});
    const auto found = std::ranges::find(visible_.rbegin(), visible_.rend(), name, &Variable::name);
    if (found != visible_.rend() && path.empty()) return Expression::ofVariable(found->index);
    if (found != visible_.rend())
      return {.form = forms::variablePath, .variable = found->index, .path = std::move(path)};
    if (auto cell = environment_.findVariable ? environment_.findVariable(name) : nullptr)
      return {.form = forms::outerVariablePath, .path = std::move(path), .detail = std::move(cell)};
    throw Error::usage(concat("there is no variable $$", printable(shortened(name))));
  }

  Expression compileObject(Value object) {
    std::vector<std::string> names;
    std::vector<Expression> values;
    for (const auto& [name, value] : object.fields()) {
      checkFieldName(name, name);
      if (name.find('.') != std::string_view::npos) {
        throw Error::usage(concat("the field ", printable(name), " of an expression has a dot: use $literal"));
      }
      names.emplace_back(name);
      values.push_back(compile(value));
    }
    return folded(Expression::ofObject(std::move(names), std::move(values), true));
  }

  Expression compileOperation(std::string_view name, Value operand) {
    if (name == "$literal" || name == "$const") return Expression::ofConstant(operand);
    if (name == "$switch") return compileSwitch(operand);
    if (name == "$let") return compileLet(operand);
    if (name == "$map" || name == "$filter") return compileLoop(name, operand);
    if (name == "$reduce") return compileReduce(operand);
    if (name == "$sortArray") return compileSortArray(operand);
    if (name == "$function") return compileOutsideFunction(operand);
    if (name == kRedactOperator && !redacted_) return compileRedact(operand);
    if (name == "$getField") return compileGetField(operand);
    if (const CallKind* kind = findCall(name)) return compileFromTable(*kind, operand);
    std::string names = "$literal $switch $let $map $filter $reduce $getField $sortArray $function $rand";
    for (const CallKind& kind : callTable()) names += kind.name.starts_with('$') ? concat(' ', kind.name) : "";
    throw Error::usage(
        concat("the operator ", printable(shortened(name)), " is not supported", suggestion(name, names)));
  }

  Expression compileFromTable(const CallKind& kind, Value operand) {
    CallSite site;
    if (kind.parameters.empty()) {
      site.operands = compileList(kind.name, operand, kind.least, kind.most);
    } else if (kind.mayBeBare && (!operand.isObject() || isOperation(operand))) {
      site.operands = compileList(kind.name, operand, kind.least, kind.least);
      site.operands.resize(kind.most, Expression::ofConstant(omitted()));
    } else {
      site.operands = compileEach(namedOperands(kind.name, operand, kind.parameters, kind.least));
    }
    Expression expression = kind.build(site);
    expression.label = kind.name;
    return folded(std::move(expression));
  }

  Expression compileSwitch(Value operand) {
    const std::vector<Value> given = namedOperands("$switch", operand, "branches default", 1);
    if (!given[0].isArray() || given[0].size() == 0)
      throw Error::usage("$switch needs an array of one or more branches");
    std::vector<Value> sources;
    for (const Value branch : given[0].elements()) {
      std::ranges::copy(namedOperands("a branch of $switch", branch, "case then", 2), std::back_inserter(sources));
    }
    if (!isOmitted(given[1])) sources.push_back(given[1]);
    return folded(choice(compileEach(sources)));
  }

  /// Appends `body` to the operands of `binder`, which gives the variables their values.
  void compileBody(Expression& binder, std::span<const Value> names, Value body) {
    binder.variable = variableCount_;
    for (const Value name : names) {
      const auto isLetter = [](char c) { return (c >= 'a' && c <= 'z') || static_cast<uint8_t>(c) >= 0x80; };
      const auto isInner = [&](char c) { return isLetter(c) || (c >= 'A' && c <= 'Z') || isDigit(c) || c == '_'; };
      if (!name.isString() || name.size() == 0 || !isLetter(name.bytes()[0]) ||
          !std::ranges::all_of(name.bytes(), isInner)) {
        throw Error::usage(concat("a variable's name is a word that starts in lower case, not ", describe(name)));
      }
      visible_.push_back({name.bytes(), variableCount_++});
    }
    binder.operands.push_back(compile(body));
    visible_.resize(visible_.size() - names.size());
  }

  Expression compileLet(Value operand) {
    const std::vector<Value> given = namedOperands("$let", operand, "vars in", 2);
    if (!given[0].isObject()) throw Error::usage(concat("$let needs an object as vars, not ", describe(given[0])));
    Expression binder{.form = forms::let, .batchForm = forms::letForRows};
    std::vector<Value> names;
    for (const auto& [name, value] : given[0].fields()) {
      names.emplace_back(name);
      binder.operands.push_back(compile(value));
    }
    compileBody(binder, names, given[1]);
    return binder;
  }

  Expression compileLoop(std::string_view name, Value operand) {
    const bool maps = name == "$map";
    const std::vector<Value> given = namedOperands(name, operand, maps ? "input in as" : "input cond as limit", 2);
    Expression loop{.form = maps ? forms::mapElements : forms::filterElements, .label = std::string(name)};
    loop.operands.push_back(compile(given[0]));
    compileBody(loop, std::array{isOmitted(given[2]) ? "this" : given[2]}, given[1]);
    if (!maps)
      loop.operands.push_back(Expression::ofCall("the limit of $filter", forms::filterLimit, {compile(given[3])}));
    return loop;
  }

  Expression compileReduce(Value operand) {
    const std::vector<Value> given = namedOperands("$reduce", operand, "input initialValue in", 3);
    Expression loop{
        .form = forms::reduceElements, .operands = compileEach(std::span(given).first(2)), .label = "$reduce"};
    compileBody(loop, std::array<Value, 2>{"this", "value"}, given[2]);
    return loop;
  }

  Expression compileSortArray(Value operand) {
    const std::vector<Value> given = namedOperands("$sortArray", operand, "input sortBy", 2);
    std::vector<forms::SortKey> keys;
    const auto addKey = [&](Path path, Value direction) {
      if (direction != 1 && direction != -1) {
        throw Error::usage(concat("$sortArray sorts by 1, -1 or an object of those, not by ", describe(direction)));
      }
      keys.push_back({std::move(path), direction == -1});
    };
    if (given[1].isObject()) {
      for (const auto& [name, direction] : given[1].fields()) addKey(splitFieldPath(name), direction);
    }
    if (keys.empty()) addKey({}, given[1]);
    return {.form = forms::sortElements,
            .operands = {compile(given[0])},
            .label = "$sortArray",
            .detail = std::make_shared<std::vector<forms::SortKey>>(std::move(keys))};
  }

  Expression compileOutsideFunction(Value operand) {
    const std::vector<Value> given = namedOperands("$function", operand, "body args lang", 3);
    if (!given[0].isString() && given[0].type() != Type::Code) {
      throw Error::usage(concat("$function needs code or text as its body, not ", describe(given[0])));
    }
    if (given[2] != "js") throw Error::usage("$function needs lang: \"js\"");
    return {
        .form = forms::callOutside,
        .operands = {compile(given[1])},
        .label = "$function",
        .detail = std::make_shared<ExprFunction>(offered(environment_.compileFunction, "$function")(given[0].bytes()))};
  }

  Expression compileRandom(Value source) const {
    const Value operand = source.fields()[0].value;
    if ((!operand.isObject() && !operand.isArray()) || operand.size() != 0)
      throw wrongValue("the operand of $rand", "{}", operand);
    return {.form = forms::draw,
            .detail = std::make_shared<Draws>(offered(environment_.makeDraws, "$rand")(source.fields().data()))};
  }

  Expression compileRedact(Value verdict) {
    Expression redact{.form = forms::redact, .operands = {rootPath({})}, .variable = variableCount_++};
    redacted_ = redact.variable;
    redact.operands.push_back(compile(verdict));
    redacted_.reset();
    return redact;
  }

  Expression compileGetField(Value operand) {
    const bool bare = !operand.isObject() || isOperation(operand);
    std::vector<Value> given =
        bare ? std::vector{operand, omitted()} : namedOperands("$getField", operand, "field input", 1);
    if (isOmitted(given[1]) && given[0].isString() && !given[0].bytes().starts_with('$')) {
      return currentPath({PathStep(given[0].bytes())});
    }
    if (isOmitted(given[1])) given[1] = "$$CURRENT";
    return Expression::ofCall("$getField", forms::getField, compileEach(given));
  }

  size_t& variableCount_;
  const ExprEnvironment& environment_;
  std::vector<Variable> visible_;
  /// Inside `$redact`: the variable that `$$CURRENT` is.
  std::optional<size_t> redacted_;
};

}  // namespace

Expr::Expr(Value specification, const ExprEnvironment& environment) {
  try {
    root_ = Compiler(variableCount_, environment).compile(specification);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::Job) throw;
    throw Error::usage(error.what());  // a part that fails with no document is the query's fault
  }
}

Value Expr::evaluate(const Document& document, Arena& arena) const {
  return root_({document, arena, arena.allocateArray<Value>(variableCount_).data()});
}

ValueColumn Expr::evaluate(const Batch& batch, Arena& arena) const {
  const Batch::Row* sameRows = Batch::firstRows(Batch::kMostRows).data();
  Value* variables = arena.allocateArray<Value>(Batch::kMostRows * variableCount_).data();
  return root_.column({batch, sameRows, arena, variables, variableCount_}, batch.rows);
}

PathSet Expr::paths() const {
  PathSet paths;
  forEachPath([&](const PathUse& use) { paths.add(use.path); });
  return paths;
}

std::optional<Value> Expr::constant() const {
  return root_.isConstant() ? std::optional<Value>(root_.constant) : std::nullopt;
}

void Expr::forEachPath(const std::function<void(const PathUse&)>& visit) const { visitPaths(root_, {}, visit); }

}  // namespace mapfold
