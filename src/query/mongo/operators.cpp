#include "query/mongo/operators.hpp"

#include "base/codes.hpp"
#include "base/text.hpp"
#include "value/values.hpp"

namespace mapfold {

Error wrongOperand(std::string_view wanted, Value found) {
  return typeError(concat("expected ", wanted, ", found ", describe(found),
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

}  // namespace mapfold
