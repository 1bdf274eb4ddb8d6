#include <cmath>

#include "value/number/rational.hpp"
#include "value/packed.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

template <class T>
int threeWay(const T& left, const T& right) {
  return left < right ? -1 : right < left ? 1 : 0;
}

/// NaN, -Infinity, finite, Infinity.
int numberClass(Value number) { return isFinite(number) ? 2 : isNaN(number) ? 0 : number.asDouble() < 0 ? 1 : 3; }

int compareNumbers(Value left, Value right) {
  if (left.isInteger() && right.isInteger()) return threeWay(left.bits(), right.bits());
  // Rounding keeps order, so doubles that differ decide.
  const double a = left.asDouble();
  const double b = right.asDouble();
  if (a < b) return -1;
  if (a > b) return 1;
  if (!isFinite(left) || !isFinite(right)) return threeWay(numberClass(left), numberClass(right));
  const bool bothExact = left.type() != Type::Decimal && right.type() != Type::Decimal &&
                         (left.type() == right.type() || std::abs(a) < 0x1p53);
  return bothExact ? 0 : cmp(toRational(left), toRational(right));
}

int compareObjects(std::span<const Field> left, std::span<const Field> right) {
  for (size_t i = 0; i < left.size() && i < right.size(); ++i) {
    int order = typeRank(left[i].value.type()) - typeRank(right[i].value.type());
    if (order == 0) order = left[i].name.compare(right[i].name);
    if (order == 0) order = compare(left[i].value, right[i].value);
    if (order != 0) return order;
  }
  return threeWay(left.size(), right.size());
}

int compareArrays(std::span<const Value> left, std::span<const Value> right) {
  for (size_t i = 0; i < left.size() && i < right.size(); ++i) {
    if (const int order = compare(left[i], right[i])) return order;
  }
  return threeWay(left.size(), right.size());
}

}  // namespace

int compare(Value left, Value right) {
  if (const int order = typeRank(left.type()) - typeRank(right.type())) return order;
  if (left.isNumber()) return compareNumbers(left, right);
  switch (left.type()) {
    case Type::Object:
      return compareObjects(left.fields(), right.fields());
    case Type::Array:
      return compareArrays(left.elements(), right.elements());
    case Type::Binary:
      return threeWay(std::tuple(left.size(), left.binarySubtype(), left.bytes()),
                      std::tuple(right.size(), right.binarySubtype(), right.bytes()));
    case Type::Date:
      return threeWay(std::pair(left.bits(), left.dateNanos()), std::pair(right.bits(), right.dateNanos()));
    case Type::Timestamp:
      return threeWay(static_cast<uint64_t>(left.bits()), static_cast<uint64_t>(right.bits()));
    default:
      return holdsBytes(left.type()) ? left.bytes().compare(right.bytes()) : threeWay(left.bits(), right.bits());
  }
}

std::weak_ordering operator<=>(const Value& left, const Value& right) { return compare(left, right) <=> 0; }

bool operator==(const Value& left, const Value& right) {
  if (left.isString()) return right.isString() && left.bytes() == right.bytes();
  return compare(left, right) == 0;
}

bool speltBefore(Value left, Value right) {
  if (left.type() != right.type()) return left.type() < right.type();
  if (left.isPlainLong() != right.isPlainLong()) return left.isPlainLong();
  if (holdsBytes(left.type())) return left.bytes() < right.bytes();
  if (left.size() == 0) return static_cast<uint64_t>(left.bits()) < static_cast<uint64_t>(right.bits());
  Buffer leftBytes;
  Buffer rightBytes;
  pack(leftBytes, left);
  pack(rightBytes, right);
  return leftBytes.view() < rightBytes.view();
}

}  // namespace mapfold
