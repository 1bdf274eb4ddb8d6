#include "query/mongo/operators.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "value/limits.hpp"
#include "value/values.hpp"

namespace mapfold {

const Operator& findOperator(std::string_view name) {
  const std::array tables = {logicOperators(),  numberOperators(),  textOperators(), arrayOperators(),
                             objectOperators(), summaryOperators(), dateOperators(), typeOperators()};
  for (const auto table : tables) {
    if (const auto found = std::ranges::find(table, name, &Operator::name); found != table.end()) return *found;
  }
  constexpr std::string_view kForms =
      "$literal $and $or $cond $ifNull $switch $let $map $filter $reduce $regexMatch $regexFind "
      "$regexFindAll $getField $sortArray $function";
  std::string names(kForms);
  for (const auto table : tables) {
    for (const Operator& known : table) names += concat(' ', known.name);
  }
  throw Error::usage(concat("the operator ", printable(shortened(name)), " is not supported", suggestion(name, names)));
}

bool anyNull(Operands operands) {
  return std::ranges::any_of(operands, [](Value value) { return value.isNull() && !isOmitted(value); });
}

Value sizedLike(Value result, Operands operands) {
  if (!result.isInteger()) return result;
  const bool anyLong = std::ranges::find(operands, Type::Int64, &Value::type) != operands.end();
  return anyLong ? Value::fromBits(Type::Int64, result.bits()) : Value(result.bits());
}

void checkResultSize(size_t bytes) {
  if (bytes > kMaxDocumentBytes)
    throw Error(concat("the result passes the limit of ", kMaxDocumentBytes >> 20, " MiB"));
}

Error wrongOperand(std::string_view wanted, Value found) {
  return Error(concat("expected ", wanted, ", found ", describe(found),
                      found.isNull() ? ": give it a default with $ifNull" : ""));
}

std::string_view textOperand(Value value) {
  if (!value.isString()) throw wrongOperand("text", value);
  return value.bytes();
}

std::span<const Value> arrayOperand(Value value) {
  if (!value.isArray()) throw wrongOperand("an array", value);
  return value.elements();
}

int64_t intOperand(Value value, int32_t least) {
  const auto number = exactInt(value);
  if (number && *number >= least && *number <= INT32_MAX) return *number;
  throw wrongOperand(concat("a whole number from ", least, " to ", INT32_MAX), value);
}

bool isListed(std::string_view name, std::string_view list) {
  const std::vector<std::string_view> names = split(list, ' ');
  return std::ranges::find(names, name) != names.end();
}

std::string suggestion(std::string_view name, std::string_view list) {
  const std::vector<std::string_view> names = split(list, ' ');
  return didYouMean(name, std::vector<std::string>(names.begin(), names.end()));
}

}  // namespace mapfold
