#include "query/filter.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "query/conditions.hpp"
#include "query/expr.hpp"
#include "query/operators.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

constexpr std::string_view kFieldOperators =
    "$eq $ne $gt $gte $lt $lte $in $nin $not $exists $type $all $size $elemMatch $regex $options $mod $bitsAllSet "
    "$bitsAllClear $bitsAnySet $bitsAnyClear";
constexpr std::string_view kDocumentOperators = "$and $or $nor $expr $comment $alwaysTrue $alwaysFalse";
constexpr std::string_view kLackedOperators =
    "$where $text $jsonSchema $sampleRate $near $nearSphere $geoNear $geoWithin $within $geoIntersects $maxDistance "
    "$minDistance";
/// Fields of a DBRef, which are data.
constexpr std::string_view kReferenceFields = "$ref $id $db";

[[noreturn]] void refuseOperator(std::string_view name, bool onField) {
  const std::string shown = printable(shortened(name));
  if (isListed(name, kLackedOperators)) {
    throw Error::usage(concat("the query operator ", shown, " is not supported",
                              name == "$where"  ? ": use $expr, or test the document in the map function"
                              : name == "$text" ? ": use $regex"
                                                : ""));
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

/// `{$gt: 1}`, as against a value to compare with.
bool holdsOperators(Value value) {
  return firstName(value).starts_with('$') && !(value["$ref"].exists() && value["$id"].exists());
}

Condition always(bool outcome) {
  return makeCondition([outcome](Value /*value*/) { return outcome; });
}

Condition compileQuery(Value query, bool topLevel);

/// Compiles what a query asks of one path or, with no path, of one element in `$elemMatch`.
class FieldCompiler {
 public:
  explicit FieldCompiler(std::optional<std::string_view> path) : path_(path) {}

  Condition compileValue(Value value) const {
    return onValues(value.type() == Type::Regex ? matchesRegex(value, {}) : comparesTo(kEqual, value));
  }

  Condition compileOperators(Value operators) const {
    std::vector<Condition> conditions;
    for (const auto& [name, operand] : operators.fields()) {
      if (name == "$regex") {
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
  Condition onValues(Condition condition) const {
    return path_ ? atPath(*path_, true, std::move(condition)) : std::move(condition);
  }
  Condition onArrays(Condition condition) const {
    return path_ ? atPath(*path_, false, std::move(condition)) : std::move(condition);
  }

  Condition compileOperator(std::string_view name, Value operand) const {
    if (name == "$eq") return onValues(comparesTo(kEqual, operand));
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
    if (name == "$mod") return onValues(hasRemainder(operand));
    if (isListed(name, "$bitsAllSet $bitsAllClear $bitsAnySet $bitsAnyClear")) {
      return onValues(hasBits(operand, name.starts_with("$bitsAll"), name.ends_with("Set")));
    }
    refuseOperator(name, true);
  }

  Condition compileOrder(std::string_view name, unsigned accepted, Value operand) const {
    if (operand.type() == Type::Regex) {
      throw Error::usage(concat(name, " cannot take a regex", name == "$ne" ? ": use $not" : ""));
    }
    return onValues(comparesTo(accepted, operand));
  }

  Condition compileIn(std::string_view name, Value list) const {
    require(list.isArray(), name, "an array", list);
    for (const Value value : list.elements()) require(!holdsOperators(value), name, "plain values", value);
    return onValues(isAmong(list.elements()));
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
    const FieldCompiler element(std::nullopt);
    Condition condition = onFields  ? compileQuery(query, false)
                          : isRegex ? element.compileValue(query)
                                    : element.compileOperators(query);
    return onArrays(hasElement(onFields, std::move(condition)));
  }

  std::optional<std::string_view> path_;
};

bool usesExpr(Value query);

bool usesExpr(const Field& clause) {
  return clause.name == "$expr" ||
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

Condition compileLogic(std::string_view name, Value queries, bool topLevel) {
  require(queries.isArray() && queries.size() != 0, name, "an array of one or more queries", queries);
  std::vector<Condition> conditions;
  for (const Value query : exprLast(queries.elements())) {
    require(query.isObject(), name, "objects in its array", query);
    conditions.push_back(compileQuery(query, topLevel));
  }
  if (name == "$and") return allOf(std::move(conditions));
  return name == "$or" ? anyOf(std::move(conditions)) : negated(anyOf(std::move(conditions)));
}

Condition compileClause(std::string_view name, Value operand, bool topLevel) {
  if (!name.starts_with('$') || isListed(name, kReferenceFields)) {
    const FieldCompiler field(name);
    return holdsOperators(operand) ? field.compileOperators(operand) : field.compileValue(operand);
  }
  if (name == "$and" || name == "$or" || name == "$nor") return compileLogic(name, operand, topLevel);
  if (name == "$expr") {
    if (!topLevel) throw Error::usage("$expr cannot stand inside $elemMatch: use $anyElementTrue with $map");
    return makeCondition([expr = Expr(operand)](Value /*document*/, const Scope& scope) {
      return isTruthy(expr.evaluate(scope.document, scope.arena));
    });
  }
  if (name == "$comment") return always(true);
  if (name != "$alwaysTrue" && name != "$alwaysFalse") refuseOperator(name, false);
  require(operand == 1, name, "the number 1", operand);
  return always(name == "$alwaysTrue");
}

Condition compileQuery(Value query, bool topLevel) {
  std::vector<Condition> conditions;
  for (const auto& [name, operand] : exprLast(query.fields())) {
    conditions.push_back(compileClause(name, operand, topLevel));
  }
  return allOf(std::move(conditions));
}

}  // namespace

Filter::Filter(Value query) {
  if (query.isNull()) return;
  if (!query.isObject()) throw Error::usage(concat("a query must be an object, not ", describe(query)));
  if (query.size() != 0) root_ = compileQuery(query, true);
}

bool Filter::matches(const Document& document, Arena& scratch) const {
  return root_ == nullptr || root_->test(document, {document, scratch, nullptr});
}

}  // namespace mapfold
