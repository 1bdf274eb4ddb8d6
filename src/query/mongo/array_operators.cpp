#include <algorithm>
#include <array>
#include <set>

#include "query/mongo/element_search.hpp"
#include "query/mongo/operators.hpp"

/// The array and set operators of `$expr`.
namespace mapfold {
namespace {

Value size(Operands operands, Arena& /*arena*/) { return arrayOperand(operands[0]).size(); }

/// Gives false. A list that has text is taken to allow for it.
bool checkAbsent(Value wanted, Operands elements) {
  if (!wanted.isString()) return false;
  const auto first = std::ranges::find_if_not(elements, &Value::isNull);
  if (first == elements.end() || !spellsTypeOf(wanted, *first)) return false;
  if (std::ranges::none_of(elements, &Value::isString)) checkUnlikeTypes(wanted, *first);
  return false;
}

Value contains(Operands operands, Arena& /*arena*/) {
  const Operands elements = arrayOperand(operands[1]);
  return hasElement(elements, operands[0]) || checkAbsent(operands[0], elements);
}

Value isInSorted(const Call& /*call*/, Value wanted, Value list) {
  return std::binary_search(list.elements().begin(), list.elements().end(), wanted) ||
         checkAbsent(wanted, list.elements());
}

Expression buildIn(CallSite& site) {
  if (!site.operands[1].constant.isArray()) return variadic<contains>(site);
  site.operands[1] = sortedConstant(site.operands[1].constant);
  return plain<isInSorted, Nulls::AreValues>(site);
}

/// A negative index counts from the end.
Value pick(Value array, int64_t index) {
  const auto count = std::ssize(arrayOperand(array));
  return array[index < 0 ? count + index : index];
}

Value elementAt(Operands operands, Arena& /*arena*/) {
  return anyNull(operands) ? nullptr : pick(operands[0], intOperand(operands[1]));
}

Value first(Value array, Arena& /*arena*/) { return pick(array, 0); }
Value last(Value array, Arena& /*arena*/) { return pick(array, -1); }

Value slice(Operands operands, Arena& /*arena*/) {
  if (anyNull(operands.first(2))) return nullptr;
  const Operands elements = arrayOperand(operands[0]);
  const int64_t total = std::ssize(elements);
  const int64_t position = intOperand(operands[1]);
  if (anyNull(operands)) return nullptr;
  const bool fromStart = operands.size() == 2 && position >= 0;
  const int64_t start = fromStart ? 0 : std::clamp<int64_t>(position < 0 ? total + position : position, 0, total);
  const int64_t count = operands.size() == 3 ? intOperand(operands[2], 1) : std::abs(position);
  return Value::arrayOf(elements.subspan(start, std::min(count, total - start)));
}

Value indexOf(Operands operands, Arena& /*arena*/) {
  if (operands[0].isNull()) return nullptr;
  const Operands elements = arrayOperand(operands[0]);
  const int64_t start = operands.size() > 2 ? intOperand(operands[2], 0) : 0;
  const int64_t end = operands.size() > 3 ? intOperand(operands[3], 0) : INT32_MAX;
  for (int64_t i = start; i < std::min(end, std::ssize(elements)); ++i) {
    if (elements[i] == operands[1]) return i;
  }
  return -1;
}

Value reversed(Value array, Arena& arena) {
  const std::span<Value> elements = arena.copyArray(arrayOperand(array));
  std::ranges::reverse(elements);
  return Value::arrayOf(elements);
}

Value concatenateArrays(Operands operands, Arena& arena) {
  size_t count = 0;
  for (const Value array : operands) {
    if (array.isNull()) return nullptr;
    count += arrayOperand(array).size();
  }
  checkResultSize(count * sizeof(Value));
  const std::span<Value> all = arena.allocateArray<Value>(count);
  auto end = all.begin();
  for (const Value array : operands) end = std::ranges::copy(array.elements(), end).out;
  return Value::arrayOf(all);
}

Value range(Operands operands, Arena& arena) {
  const int64_t start = intOperand(operands[0]);
  const int64_t end = intOperand(operands[1]);
  const int64_t step = operands.size() > 2 ? intOperand(operands[2]) : 1;
  if (step == 0) throw Error("the step is 0");
  const auto count = static_cast<size_t>(std::max<int64_t>(0, (end - start + step + (step > 0 ? -1 : 1)) / step));
  checkResultSize(count * sizeof(Value));
  const std::span<Value> numbers = arena.allocateArray<Value>(count);
  for (size_t i = 0; i < count; ++i) numbers[i] = start + static_cast<int64_t>(i) * step;
  return Value::arrayOf(numbers);
}

Value zip(Operands operands, Arena& arena) {
  const Operands inputs = arrayOperand(operands[0]);
  const Value defaults = operands[2];
  const bool longest = isTrue(operands[1]);
  if (inputs.empty()) throw Error("it needs at least one input");
  if (!isOmitted(operands[1]) && operands[1].type() != Type::Bool) throw wrongOperand("true or false", operands[1]);
  if (!isOmitted(defaults) && !arrayOperand(defaults).empty() && (!longest || defaults.size() != inputs.size())) {
    throw Error("defaults needs useLongestLength: true, and one value for each input");
  }
  size_t count = longest ? 0 : SIZE_MAX;
  for (const Value input : inputs) {
    if (input.isNull()) return nullptr;
    count = longest ? std::max(count, arrayOperand(input).size()) : std::min(count, arrayOperand(input).size());
  }
  checkResultSize(count * inputs.size() * sizeof(Value));
  const std::span<Value> tuples = arena.allocateArray<Value>(count);
  for (size_t at = 0; at < count; ++at) {
    const std::span<Value> tuple = arena.allocateArray<Value>(inputs.size());
    for (size_t i = 0; i < tuple.size(); ++i)
      tuple[i] = at < inputs[i].size() ? inputs[i][at] : nullIfMissing(defaults[i]);
    tuples[at] = Value::arrayOf(tuple);
  }
  return Value::arrayOf(tuples);
}

Value allTrue(Operands operands, Arena& /*arena*/) { return std::ranges::all_of(arrayOperand(operands[0]), isTruthy); }
Value anyTrue(Operands operands, Arena& /*arena*/) { return std::ranges::any_of(arrayOperand(operands[0]), isTruthy); }

using Set = std::set<Value>;

Set setOf(Value array) {
  const Operands elements = arrayOperand(array);
  return {elements.begin(), elements.end()};
}

Value arrayOf(const Set& set, Arena& arena) {
  const std::span<Value> elements = arena.allocateArray<Value>(set.size());
  std::ranges::copy(set, elements.begin());
  return Value::arrayOf(elements);
}

Value setUnion(Operands operands, Arena& arena) {
  const Value all = concatenateArrays(operands, arena);
  return all.isNull() ? all : arrayOf(setOf(all), arena);
}

Value setIntersection(Operands operands, Arena& arena) {
  Set common;
  for (const Value& array : operands) {
    if (array.isNull()) return nullptr;
    const Set next = setOf(array);
    if (&array == operands.data()) common = next;
    std::erase_if(common, [&](Value value) { return !next.contains(value); });
  }
  return arrayOf(common, arena);
}

Value setDifference(Operands operands, Arena& arena) {
  if (anyNull(operands)) return nullptr;
  Set seen = setOf(operands[1]);
  std::vector<Value> kept;
  std::ranges::copy_if(arrayOperand(operands[0]), std::back_inserter(kept),
                       [&](Value value) { return seen.insert(value).second; });
  return Value::arrayOf(arena.copyArray<Value>(kept));
}

Value setEquals(Operands operands, Arena& /*arena*/) {
  const Set set = setOf(operands[0]);
  return std::ranges::all_of(operands.subspan(1), [&](Value array) { return setOf(array) == set; });
}

Value setIsSubset(Operands operands, Arena& /*arena*/) {
  return std::ranges::includes(setOf(operands[1]), setOf(operands[0]));
}

constexpr auto kArrayOperators = std::to_array<CallKind>({
    {"$size", 1, 1, variadic<size>},
    {"$in", 2, 2, buildIn},
    {"$arrayElemAt", 2, 2, variadic<elementAt>},
    {"$first", 1, 1, unlessNull<first>},
    {"$last", 1, 1, unlessNull<last>},
    {"$slice", 2, 3, variadic<slice>},
    {"$indexOfArray", 2, 4, variadic<indexOf, 1>},
    {"$reverseArray", 1, 1, unlessNull<reversed>},
    {"$concatArrays", 0, kAnyCount, variadic<concatenateArrays, kAnyCount>},
    {"$allElementsTrue", 1, 1, variadic<allTrue>},
    {"$anyElementTrue", 1, 1, variadic<anyTrue>},
    {"$setUnion", 0, kAnyCount, variadic<setUnion, kAnyCount>},
    {"$setIntersection", 0, kAnyCount, variadic<setIntersection, kAnyCount>},
    {"$setDifference", 2, 2, variadic<setDifference>},
    {"$setEquals", 2, kAnyCount, variadic<setEquals>},
    {"$setIsSubset", 2, 2, variadic<setIsSubset>},
    {"$range", 2, 3, variadic<range>},
    withFields("$zip", "inputs useLongestLength defaults", 1, variadic<zip>),
});

}  // namespace

std::span<const CallKind> arrayOperators() { return kArrayOperators; }

}  // namespace mapfold
