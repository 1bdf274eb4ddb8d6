#include <algorithm>
#include <array>

#include "query/eval/kernel.hpp"
#include "query/mongo/operators.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

template <Relation Which>
Value inBsonOrder(const Call& /*call*/, Value left, Value right) {
  return relate<Which>(left, right,
                       [](Value first, Value second) { return related<Which>(compare(first, second), 0); });
}

template <Relation Which>
constexpr Operator comparison(std::string_view name) {
  return {
      .name = name, .least = 2, .most = 2, .function = nullptr, .kernel = kernel<inBsonOrder<Which>, Nulls::AreValues>};
}

Value threeWay(Operands operands, Arena& /*arena*/) { return std::clamp(compare(operands[0], operands[1]), -1, 1); }

Value logicalNot(Operands operands, Arena& /*arena*/) { return !isTruthy(operands[0]); }

constexpr auto kLogicOperators = std::to_array<Operator>({
    comparison<Relation::Equal>("$eq"),
    comparison<Relation::NotEqual>("$ne"),
    comparison<Relation::Greater>("$gt"),
    comparison<Relation::AtLeast>("$gte"),
    comparison<Relation::Less>("$lt"),
    comparison<Relation::AtMost>("$lte"),
    {"$cmp", 2, 2, threeWay},
    {"$not", 1, 1, logicalNot},
});

}  // namespace

std::span<const Operator> logicOperators() { return kLogicOperators; }

}  // namespace mapfold
