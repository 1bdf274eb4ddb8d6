#include <algorithm>
#include <array>

#include "query/conditions.hpp"
#include "query/operators.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

template <unsigned Accepted>
Value comparison(Operands operands, Arena& /*arena*/) {
  return accepts(Accepted, compare(operands[0], operands[1]));
}

Value threeWay(Operands operands, Arena& /*arena*/) { return std::clamp(compare(operands[0], operands[1]), -1, 1); }

Value logicalNot(Operands operands, Arena& /*arena*/) { return !isTruthy(operands[0]); }

constexpr auto kOperators = std::to_array<Operator>({
    {"$eq", 2, 2, comparison<kEqual>},
    {"$ne", 2, 2, comparison<kLess | kGreater>},
    {"$gt", 2, 2, comparison<kGreater>},
    {"$gte", 2, 2, comparison<kGreater | kEqual>},
    {"$lt", 2, 2, comparison<kLess>},
    {"$lte", 2, 2, comparison<kLess | kEqual>},
    {"$cmp", 2, 2, threeWay},
    {"$not", 1, 1, logicalNot},
});

}  // namespace

std::span<const Operator> logicOperators() { return kOperators; }

}  // namespace mapfold
