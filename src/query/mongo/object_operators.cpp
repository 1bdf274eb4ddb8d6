#include <algorithm>
#include <array>

#include "query/mongo/operators.hpp"
#include "value/bson.hpp"
#include "value/values.hpp"

/// The object operators of `$expr`.
namespace mapfold {
namespace {

std::span<const Field> objectOperand(Value value) {
  if (!value.isObject()) throw wrongOperand("an object", value);
  return value.fields();
}

std::string_view nameOperand(Value name) {
  if (textOperand(name).find('\0') != std::string_view::npos) throw wrongOperand("a name with no NUL", name);
  return name.bytes();
}

Value arrayToObject(Value array, Arena& arena) {
  const Operands pairs = arrayOperand(array);
  const std::span<Field> fields = arena.allocateArray<Field>(pairs.size());
  std::ranges::transform(pairs, fields.begin(), [&](Value pair) {
    const Value value = pair.isArray() ? pair[1] : pair["v"];
    if (pair.type() != pairs[0].type() || !value.exists() || pair.size() != 2) {
      throw wrongOperand("pairs that are all [name, value] or all {k, v}", pair);
    }
    return Field(nameOperand(pair.isArray() ? pair[0] : pair["k"]), value);
  });
  return Value::objectOf(fields.first(dropRepeatedNames(fields)));
}

/// A missing value, or none, removes the field.
Value setField(Operands operands, Arena& arena) {
  const Field changed(nameOperand(operands[0]), operands.size() > 2 ? operands[2] : Value());
  if (operands[1].isNull()) return nullptr;
  const std::span<const Field> old = objectOperand(operands[1]);
  std::span<Field> fields = arena.allocateArray<Field>(old.size() + 1);
  *std::ranges::copy(old, fields.begin()).out = changed;
  fields = fields.first(dropRepeatedNames(fields));
  const auto end =
      std::remove_if(fields.begin(), fields.end(), [](const Field& field) { return !field.value.exists(); });
  return Value::objectOf({fields.begin(), end});
}

Value sizeAsBson(Value object, Arena& /*arena*/) {
  objectOperand(object);
  Buffer bytes;
  appendBson(bytes, object);
  return bytes.size();
}

Value binarySize(Value value, Arena& /*arena*/) {
  if (!value.isString() && value.type() != Type::Binary) throw wrongOperand("text or binary data", value);
  return value.size();
}

constexpr auto kObjectOperators = std::to_array<CallKind>({
    {"$objectToArray", 1, 1, unlessNull<objectToArray>},
    {"$arrayToObject", 1, 1, unlessNull<arrayToObject>},
    {"$bsonSize", 1, 1, unlessNull<sizeAsBson>},
    {"$binarySize", 1, 1, unlessNull<binarySize>},
    {"$mergeObjects", 0, kAnyCount, variadic<mergeObjects>},
    withFields("$setField", "field input value", 3, variadic<setField>),
    withFields("$unsetField", "field input", 2, variadic<setField>),
});

}  // namespace

Value objectToArray(Value object, Arena& arena) {
  const std::span<Value> pairs = arena.allocateArray<Value>(objectOperand(object).size());
  std::ranges::transform(object.fields(), pairs.begin(), [&](const Field& field) {
    return Value::objectOf(arena.copyArray<Field>(std::array{Field{"k", field.name}, Field{"v", field.value}}));
  });
  return Value::arrayOf(pairs);
}

Value mergeObjects(Operands operands, Arena& arena) {
  size_t count = 0;
  for (const Value object : elementsOrOperands(operands)) count += object.isNull() ? 0 : objectOperand(object).size();
  const std::span<Field> fields = arena.allocateArray<Field>(count);
  auto end = fields.begin();
  for (const Value object : elementsOrOperands(operands)) end = std::ranges::copy(object.fields(), end).out;
  return Value::objectOf(fields.first(dropRepeatedNames(fields)));
}

std::span<const CallKind> objectOperators() { return kObjectOperators; }

}  // namespace mapfold
