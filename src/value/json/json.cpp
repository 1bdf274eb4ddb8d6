#include "mapfold/json.hpp"

#include "base/text.hpp"
#include "value/json/extended_json.hpp"
#include "value/json/json_writer.hpp"
#include "value/limits.hpp"
#include "value/number/decimal.hpp"

namespace mapfold {
namespace {

Json convert(Value value, JsonStyle style) {
  if (value.isArray()) {
    Json elements = Json::array();
    for (const Value element : value.elements()) elements.push_back(convert(element, style));
    return elements;
  }
  if (value.isObject()) {
    Json::object_t fields;
    for (const Field& field : value.fields()) fields.emplace_back(field.name, convert(field.value, style));
    return fields;
  }
  // Json would round an integer past 64 bits.
  if (value.type() == Type::Decimal) return {{"$numberDecimal", Decimal::of(value).toString()}};
  Buffer text;
  appendJson(text, value, style);
  return Json::parse(text.view());
}

Value convert(const Json& json, Arena& arena, int depth) {
  if (json.is_structured() && depth >= kMaxNesting) {
    throw Error::usage(concat("nesting is deeper than the limit of ", kMaxNesting));
  }
  if (json.is_array()) {
    const std::span<Value> elements = arena.allocateArray<Value>(json.size());
    for (size_t i = 0; i < json.size(); ++i) elements[i] = convert(json[i], arena, depth + 1);
    return Value::arrayOf(elements);
  }
  if (json.is_object()) {
    const std::span<Field> fields = arena.allocateArray<Field>(json.size());
    size_t i = 0;
    for (const auto& [name, inner] : json.get_ref<const Json::object_t&>()) {
      fields[i++] = {name, convert(inner, arena, depth + 1)};
    }
    return (mayBeWrapper(fields) ? readWrapper(fields, arena) : std::nullopt).value_or(Value::objectOf(fields));
  }
  if (json.is_string()) return json.get_ref<const std::string&>();
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_float()) return json.get<double>();
  if (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX) {
    return Decimal{.coefficient = json.get<uint64_t>()}.toValue(arena);
  }
  if (json.is_number()) return json.get<int64_t>();
  if (json.is_binary()) {
    const Json::binary_t& bytes = json.get_binary();
    return Value::fromBytes(Type::Binary, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  return nullptr;
}

}  // namespace

Json toJson(Value value) { return convert(value, JsonStyle::Relaxed); }

Json parseJson(std::string_view text) { return convert(view(OwnedValue::parse(text)), JsonStyle::Exact); }

OwnedValue toValue(const Json& json) {
  Arena arena;
  return convert(json, arena, 0);
}

}  // namespace mapfold
