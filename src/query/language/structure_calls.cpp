#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "query/eval/texts.hpp"
#include "query/language/calls.hpp"
#include "query/mongo/operators.hpp"

/// The calls that look at the shape of a value, or at where it came from.
namespace mapfold {
namespace {

Value length(const Call& /*call*/, Value value) {
  if (value.isString()) return countCodePoints(value.bytes());
  if (value.isArray() || value.isObject()) return value.size();
  refuseValue("text, an array or an object", value);
}

int64_t countOf(Value length) {
  if (wholeOf(length) < 0) refuseValue("a length from 0 up", length);
  return wholeOf(length);
}

Value substring(const Call& /*call*/, Value value, Value start, Value count) {
  const std::string_view text = textOf(value);
  int64_t first = wholeOf(start);
  if (first < 0) first += static_cast<int64_t>(countCodePoints(text));
  const size_t from = skipCodePoints(text, 0, first);
  return text.substr(from, skipCodePoints(text, from, countOf(count)) - from);
}

Value slice(const Call& call, Value value, Value start, Value count) {
  if (value.isString()) return substring(call, value, start, count);
  if (!value.isArray()) refuseValue("an array or text", value);
  const int64_t size = std::ssize(value.elements());
  const int64_t first = std::clamp<int64_t>(wholeOf(start) + (wholeOf(start) < 0 ? size : 0), 0, size);
  return Value::arrayOf(value.elements().subspan(first, std::min(countOf(count), size - first)));
}

template <auto Apply>
Expression withOptionalLength(CallSite& site) {
  site.operands.resize(3, Expression::ofConstant(INT64_MAX));
  return plain<Apply>(site);
}

Value entries(const Call& call, Value object) {
  if (!object.isObject()) refuseValue("an object", object);
  return objectToArray(object, call.arena);
}

Value type(const Call& /*call*/, Value value) { return typeName(value.type()); }

template <auto Part>
Expression buildPlace(CallSite& /*site*/) {
  return {.form = [](const Expression& /*self*/, const Scope& scope) { return Value(scope.document.place().*Part); }};
}

constexpr auto kStructureCalls = std::to_array<CallKind>({
    {"substr", 2, 3, withOptionalLength<substring>, "So many characters from a start, which counts from 0",
     "substr(zip, 0, 2)"},
    {"slice", 2, 3, withOptionalLength<slice>, "The same for an array's elements", "slice(tags, 0, 3)"},
    {"length", 1, 1, plain<length>, "The number of characters, elements or fields", "length(labels)"},
    {"entries", 1, 1, plain<entries>, "An object's fields, as an array of {k, v}", "entries(headers)[].k"},
    {"json", 1, 1, buildJson, "The value that a text spells in JSON", "json(log).status"},
    {"type", 1, 1, plain<type, Nulls::AreValues>, "The name of a value's type, such as string, int or missing",
     "type(price)"},
    {"file", 0, 0, buildPlace<&Place::file>, "The path of the document's file, as it was given", "file()"},
    {"source", 0, 0, buildPlace<&Place::collection>, "The name of the document's collection", "source()"},
});

}  // namespace

std::span<const CallKind> structureCalls() { return kStructureCalls; }

}  // namespace mapfold
