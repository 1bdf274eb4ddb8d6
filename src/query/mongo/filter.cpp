#include "query/mongo/filter.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "query/mongo/conditions.hpp"
#include "query/mongo/expr.hpp"
#include "query/mongo/operands.hpp"
#include "query/mongo/operators.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

constexpr std::string_view kFieldOperators =
    "$eq $ne $gt $gte $lt $lte $in $nin $not $exists $type $all $size $elemMatch $regex $options $mod $bitsAllSet "
    "$bitsAllClear $bitsAnySet $bitsAnyClear";
constexpr std::string_view kDocumentOperators =
    "$and $or $nor $expr $where $sampleRate $comment $alwaysTrue $alwaysFalse";
constexpr std::string_view kLackedOperators =
    "$text $jsonSchema $near $nearSphere $geoNear $geoWithin $within $geoIntersects $maxDistance $minDistance";
/// Fields of a DBRef, which are data.
constexpr std::string_view kReferenceFields = "$ref $id $db";

[[noreturn]] void refuseOperator(std::string_view name, bool onField) {
  const std::string shown = printable(shortened(name));
  if (isListed(name, kLackedOperators)) {
    throw Error::usage(
        concat("the query operator ", shown, " is not supported", name == "$text" ? ": use $regex" : ""));
  }
  if (!name.starts_with('$')) throw Error::usage(concat("a query has the field ", shown, " among operators"));
  if (isListed(name, onField ? kDocumentOperators : kFieldOperators)) {
    throw Error::usage(onField ? concat(shown, " cannot stand under a field: write {", shown, ": ...}")
                               : concat(shown, " must stand under a field: write {FIELD: {", shown, ": ...}}"));
  }
  throw Error::usage(
      concat("unknown query operator ", shown, suggestion(name, onField ? kFieldOperators : kDocumentOperators)));
}

void require(bool condition, std::string_view name, std::string_view wanted, Value found) {
  if (!condition) throw Error::usage(concat(name, " needs ", wanted, ", not ", describe(found)));
}

std::string_view firstName(Value value) { return value.isObject() && value.size() != 0 ? value.fields()[0].name : ""; }

Condition always(bool outcome) {
  return makeCondition([outcome](Value /*value*/) { return outcome; });
}

/// Where a part of a query stands, and where it notes the paths that it reads.
struct Site {
  /// Inside `$elemMatch`: the path of the array.
  Path array;
  bool topLevel;
  std::vector<PathDemand>& demands;
  /// By path.
  std::map<std::string, std::shared_ptr<FieldCheck>>& checks;
  const ExprEnvironment& environment;
};

/// The types that an operand can equal or be ordered with. None for one that goes with all.
TypeSet typesFor(Value operand) {
  if (operand.type() == Type::MinKey || operand.type() == Type::MaxKey || operand.isNull()) return 0;
  return typeBit(operand.type()) | (operand.type() == Type::Regex ? typeBit(Type::String) : 0);
}

Condition compileQuery(Value query, const Site& site);

/// Compiles what a query asks of one path or, with no path, of one element in `$elemMatch`.
class FieldCompiler {
 public:
  FieldCompiler(std::optional<std::string_view> path, const Site& site)
      : path_(path ? splitPath(*path) : Path()), fullPath_(site.array), demands_(site.demands), checks_(site.checks) {
    fullPath_.insert(fullPath_.end(), path_.begin(), path_.end());
    const std::string text = dottedPath(fullPath_);
    check_ = checks_.try_emplace(text, std::make_shared<FieldCheck>(FieldCheck{text})).first->second;
    demand(0);
  }

  Condition compileValue(Value value) const {
    compares(value);
    return onValues(value.type() == Type::Regex ? matchesRegex(value, {}) : comparesTo(kEqual, value, check_));
  }

  Condition compileOperators(Value operators) const {
    std::vector<Condition> conditions;
    for (const auto& [name, operand] : operators.fields()) {
      if (name == "$regex") {
        demand(typeBit(Type::String) | typeBit(Type::Regex));
        conditions.push_back(onValues(matchesRegex(operand, operators["$options"])));
      } else if (name == "$options") {
        require(operand.isString(), name, "text", operand);
        if (!operators["$regex"].exists()) throw Error::usage("$options needs a $regex beside it");
      } else {
        conditions.push_back(compileOperator(name, operand));
      }
    }
    return allOf(std::move(conditions));
  }

 private:
  void demand(TypeSet types, bool optional = false) const {
    demands_.push_back({fullPath_, optional, types});
    if ((types & typeBit(Type::String)) != 0) check_->expectsText = true;
  }
  void compares(Value operand) const { demand(typesFor(operand), operand.isNull()); }

  Condition onValues(Condition condition) const {
    return !path_.empty() ? atPath(path_, true, std::move(condition)) : std::move(condition);
  }
  Condition onArrays(Condition condition) const {
    return !path_.empty() ? atPath(path_, false, std::move(condition)) : std::move(condition);
  }

  Condition compileOperator(std::string_view name, Value operand) const {
    if (isListed(name, "$eq $ne $gt $gte $lt $lte")) compares(operand);
    if (name == "$exists" || (name == "$type" && (operand == "null" || operand == 10))) demand(0, true);
    if (name == "$size" || name == "$elemMatch") demand(typeBit(Type::Array));
    if (name == "$type") check_->expectsText = true;
    if (name == "$ne" || name == "$not") check_->mayBeNegated = true;
    if (name == "$mod") demand(typeBit(Type::Int32));
    if (name == "$eq") return onValues(comparesTo(kEqual, operand, check_));
    if (name == "$ne") return negated(compileOrder(name, kEqual, operand));
    if (name == "$gt") return compileOrder(name, kGreater, operand);
    if (name == "$gte") return compileOrder(name, kGreater | kEqual, operand);
    if (name == "$lt") return compileOrder(name, kLess, operand);
    if (name == "$lte") return compileOrder(name, kLess | kEqual, operand);
    if (name == "$in") return compileIn(name, operand);
    if (name == "$nin") return negated(compileIn(name, operand));
    if (name == "$not") return negated(compileNegated(operand));
    if (name == "$exists") return compileExists(operand);
    if (name == "$type") return onValues(hasType(operand));
    if (name == "$all") return compileAll(operand);
    if (name == "$size") return onArrays(hasSize(operand));
    if (name == "$elemMatch") return compileElementMatch(operand);
    if (name == "$mod") return onValues(hasRemainder(operand, check_));
    if (isListed(name, "$bitsAllSet $bitsAllClear $bitsAnySet $bitsAnyClear")) {
      return onValues(hasBits(operand, name.starts_with("$bitsAll"), name.ends_with("Set"), check_));
    }
    refuseOperator(name, true);
  }

  Condition compileOrder(std::string_view name, unsigned accepted, Value operand) const {
    if (operand.type() == Type::Regex) {
      throw Error::usage(concat(name, " cannot take a regex", name == "$ne" ? ": use $not" : ""));
    }
    return onValues(comparesTo(accepted, operand, check_));
  }

  Condition compileIn(std::string_view name, Value list) const {
    require(list.isArray(), name, "an array", list);
    for (const Value value : list.elements()) require(!holdsOperators(value), name, "plain values", value);
    TypeSet types = 0;
    for (const Value value : list.elements()) types |= typesFor(value);
    const bool takesNull = std::ranges::any_of(list.elements(), &Value::isNull);
    demand(types, takesNull);
    return onValues(isAmong(list.elements(), check_));
  }

  Condition compileNegated(Value operand) const {
    if (operand.type() == Type::Regex) return compileValue(operand);
    require(operand.isObject() && operand.size() != 0, "$not", "operators or a regex", operand);
    return compileOperators(operand);
  }

  Condition compileExists(Value wanted) const {
    Condition exists = onArrays(makeCondition([](Value value) { return value.exists(); }));
    return isTruthy(wanted) ? std::move(exists) : negated(std::move(exists));
  }

  Condition compileAll(Value list) const {
    require(list.isArray(), "$all", "an array", list);
    if (list.size() == 0) return always(false);
    const bool matchesElements = firstName(list[0]) == "$elemMatch";
    std::vector<Condition> conditions;
    for (const Value item : list.elements()) {
      const std::string_view name = firstName(item);
      require(matchesElements ? name == "$elemMatch" : !isListed(name, kFieldOperators), "$all",
              "only plain values or only $elemMatch", item);
      conditions.push_back(matchesElements ? compileElementMatch(item["$elemMatch"]) : compileValue(item));
    }
    return allOf(std::move(conditions));
  }

  Condition compileElementMatch(Value query) const {
    // The readers turn {$regex: "a", $options: "i"} into a regex.
    const bool isRegex = query.type() == Type::Regex;
    require(query.isObject() || isRegex, "$elemMatch", "an object", query);
    const std::string_view first = firstName(query);
    const bool onFields = !isRegex && (!first.starts_with('$') || isListed(first, kReferenceFields) ||
                                       isListed(first, kDocumentOperators));
    const ExprEnvironment none;
    const Site inside{fullPath_, false, demands_, checks_, none};
    const FieldCompiler element(std::nullopt, inside);
    Condition condition = onFields  ? compileQuery(query, inside)
                          : isRegex ? element.compileValue(query)
                                    : element.compileOperators(query);
    return onArrays(hasElement(onFields, std::move(condition)));
  }

  Path path_;
  Path fullPath_;
  std::vector<PathDemand>& demands_;
  std::map<std::string, std::shared_ptr<FieldCheck>>& checks_;
  std::shared_ptr<FieldCheck> check_;
};

bool usesExpr(Value query);

bool usesExpr(const Field& clause) {
  return isListed(clause.name, "$expr $where $sampleRate") ||
         (clause.name.starts_with('$') && clause.value.isArray() &&
          std::ranges::any_of(clause.value.elements(), [](Value query) { return usesExpr(query); }));
}

bool usesExpr(Value query) {
  return query.isObject() && std::ranges::any_of(query.fields(), [](const Field& clause) { return usesExpr(clause); });
}

/// `$expr` can fail, so it runs last, as in MongoDB: the other clauses then guard it wherever they stand.
template <class Clause>
std::vector<Clause> exprLast(std::span<const Clause> clauses) {
  std::vector<Clause> ordered(clauses.begin(), clauses.end());
  std::stable_partition(ordered.begin(), ordered.end(), [](const Clause& clause) { return !usesExpr(clause); });
  return ordered;
}

Condition compileLogic(std::string_view name, Value queries, const Site& site) {
  require(queries.isArray() && queries.size() != 0, name, "an array of one or more queries", queries);
  std::vector<Condition> conditions;
  for (const Value query : exprLast(queries.elements())) {
    require(query.isObject(), name, "objects in its array", query);
    conditions.push_back(compileQuery(query, site));
  }
  if (name == "$and") return allOf(std::move(conditions));
  if (name == "$or") return anyOf(std::move(conditions));
  for (const auto& [path, check] : site.checks) check->mayBeNegated = true;
  return negated(anyOf(std::move(conditions)));
}

Condition compileWhere(Value code, const Site& site) {
  if (!site.environment.compileWhere) {
    throw Error::usage("$where is not allowed here: write $expr, with $function for JavaScript");
  }
  require(code.isString() || code.type() == Type::Code, "$where", "a function or text", code);
  site.demands.push_back({});
  return makeCondition([function = site.environment.compileWhere(code.bytes())](Value document, const Scope& scope) {
    try {
      return isTrue(function({&document, 1}, scope.arena));
    } catch (const Error& error) {
      throw Error(concat("$where: ", error.what()), error.kind(), error.code());
    }
  });
}

Condition compileSampleRate(Value rate, const void* clause, const Site& site) {
  require(rate.isNumber() && rate >= 0 && rate <= 1, "$sampleRate", "a number from 0 to 1", rate);
  return makeCondition([draw = offered(site.environment.makeDraws, "$sampleRate")(clause),
                        share = rate.asDouble()](Value /*document*/) { return draw() < share; });
}

/// `query` has the clause.
Condition compileClause(std::string_view name, Value operand, Value query, const Site& site) {
  if (!name.starts_with('$') || isListed(name, kReferenceFields)) {
    const FieldCompiler field(name, site);
    return holdsOperators(operand) ? field.compileOperators(operand) : field.compileValue(operand);
  }
  if (name == "$and" || name == "$or" || name == "$nor") return compileLogic(name, operand, site);
  if (!site.topLevel && isListed(name, "$expr $where $sampleRate"))
    throw Error::usage(concat(name, " cannot stand inside $elemMatch: use $anyElementTrue with $map in $expr"));
  if (name == "$where") return compileWhere(operand, site);
  if (name == "$sampleRate") return compileSampleRate(operand, query.fields().data(), site);
  if (name == "$expr") {
    Expr compiled(operand, site.environment);
    compiled.forEachPath([&](const PathUse& use) {
      site.demands.push_back({Path(use.path.begin(), use.path.end()), use.optional, typesFor(use.comparedWith)});
    });
    return isTruthyFor(std::move(compiled));
  }
  if (name == "$comment") return always(true);
  if (name != "$alwaysTrue" && name != "$alwaysFalse") refuseOperator(name, false);
  require(operand == 1, name, "the number 1", operand);
  return always(name == "$alwaysTrue");
}

Condition compileQuery(Value query, const Site& site) {
  std::vector<Condition> conditions;
  for (const auto& [name, operand] : exprLast(query.fields())) {
    conditions.push_back(compileClause(name, operand, query, site));
  }
  return allOf(std::move(conditions));
}

}  // namespace

Filter::Filter(Value query, const ExprEnvironment* environment) {
  if (query.isNull()) return;
  if (!query.isObject()) throw Error::usage(concat("a query must be an object, not ", describe(query)));
  std::map<std::string, std::shared_ptr<FieldCheck>> checks;
  const ExprEnvironment none;
  if (query.size() != 0)
    root_ = compileQuery(query, {{}, true, demands_, checks, environment != nullptr ? *environment : none});
}

Batch::Rows Filter::narrow(const Batch& batch, Arena& scratch, Batch::Row* kept) const {
  return root_ == nullptr ? batch.rows : Batch::Rows(kept, root_->narrow(batch, scratch, kept));
}

bool Filter::matches(const Document& document, Arena& scratch) const {
  return root_ == nullptr || root_->test(document, {document, scratch, nullptr});
}

}  // namespace mapfold
