#include <algorithm>
#include <array>

#include "base/mixing.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "query/eval/texts.hpp"
#include "query/language/calls.hpp"
#include "query/mongo/operators.hpp"
#include "value/json/json_writer.hpp"
#include "value/key.hpp"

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

Value zip(const Call& call, Value arrays) {
  if (!arrays.isObject() && !arrays.isArray())
    refuseValue("arrays in an object or a list", arrays, "write zip({a, b})");
  const auto partAt = [&](size_t i) { return arrays.isObject() ? arrays.fields()[i].value : arrays[i]; };
  size_t count = 0;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (!partAt(i).isArray() && !partAt(i).isNull()) refuseValue("an array", partAt(i));
    if (i == 0) count = partAt(i).size();
    if (partAt(i).size() == count) continue;
    throw Error(concat("the arrays have ", count, " and ", partAt(i).size(),
                       " elements, so they do not pair up: put try(...) around it to pass such documents over"));
  }
  const std::span<Value> rows = call.arena.allocateArray<Value>(count);
  for (size_t row = 0; row < count; ++row) {
    if (arrays.isObject()) {
      const std::span<Field> fields = call.arena.allocateArray<Field>(arrays.size());
      for (size_t i = 0; i < fields.size(); ++i) fields[i] = {arrays.fields()[i].name, partAt(i)[row]};
      rows[row] = Value::objectOf(fields);
    } else {
      const std::span<Value> elements = call.arena.allocateArray<Value>(arrays.size());
      for (size_t i = 0; i < elements.size(); ++i) elements[i] = partAt(i)[row];
      rows[row] = Value::arrayOf(elements);
    }
  }
  return Value::arrayOf(rows);
}

Value omit(Operands operands, Arena& arena) {
  if (operands[0].isNull()) return nullptr;
  if (!operands[0].isObject()) refuseValue("an object", operands[0]);
  const auto isNamed = [&](const Field& field) {
    return std::ranges::count(operands.subspan(1), field.name, &Value::bytes) != 0;
  };
  const std::span<Field> fields = arena.allocateArray<Field>(operands[0].size());
  return Value::objectOf(
      std::span(fields.begin(), std::ranges::remove_copy_if(operands[0].fields(), fields.begin(), isNamed).out));
}

/// `omit(this, token)` would take the field's value as a name, and so leave the field in.
Expression buildOmit(CallSite& site) {
  for (const Syntax& name : std::span(site.syntax->children).subspan(1)) {
    if (!name.literal.isString())
      site.refuse(concat("a name stands in quotes, as in \"", printable(shortened(name.text)), '"'));
  }
  return variadic<omit>(site);
}

/// FNV-1a of a text's bytes after a quote, or of another value's JSON in its plainest spelling. It has 53 bits, which
/// any reader of JSON keeps.
Value hash(const Call& call, Value value) {
  Buffer bytes;
  if (!value.isString()) {
    appendKey(bytes, value);
    ByteReader key(call.arena.copy(bytes.view()));
    bytes.clear();
    appendJson(bytes, readKey(key, call.arena));
  }
  constexpr uint64_t kPrime = 0x100000001b3;
  uint64_t state = 0xcbf29ce484222325;
  if (value.isString()) state = (state ^ '"') * kPrime;
  for (const char byte : value.isString() ? value.bytes() : bytes.view())
    state = (state ^ static_cast<uint8_t>(byte)) * kPrime;
  return static_cast<int64_t>(mixedBits(state) >> 11);
}

// The rest are taken out of an expression before it is compiled, wherever they are allowed.

Expression refuseWindowCall(CallSite& site) {
  site.refuse(concat("a window call stands in ", option("Options::select"),
                     ", outside any [condition]: give its value a name there, and use that after ",
                     option("Options::then")));
}

Expression refuseDirection(CallSite& site) {
  site.refuse(concat("desc stands around a whole part of ", option("Options::sort"), " or ", option("Options::order")));
}

Expression refuseScope(CallSite& site) { site.refuse("there is no scope here"); }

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
    {"zip", 1, 1, plain<zip>, "Arrays of one length, as one array of objects", "zip({fruit, kg})[]"},
    {"omit", 2, kAnyCount, buildOmit, "An object without those fields", R"(omit(this, "token"))"},
    {"hash", 1, 1, plain<hash, Nulls::AreValues>, "A whole number from 0 up, the same in every version",
     "hash(user) % 10"},
    {"scope", 1, 1, refuseScope, "A value of the job's scope", R"(scope("least"))"},
    {"desc", 1, 1, refuseDirection, "Around a part of a sort or an order: the largest first", "desc(time(ts)), id"},
    {"over", 1, 1, refuseWindowCall, "In a select: a reducer of all rows, or of all that share their per",
     "n / over(sum(n))"},
    {"running", 1, 2, refuseWindowCall, "The same up to this row, or of the last N", "running(avg(n), 7)"},
    {"lag", 1, 2, refuseWindowCall, "A value of the row before, or N rows before", "n - lag(n)"},
    {"lead", 1, 2, refuseWindowCall, "The same for later rows", "lead(ts)"},
    {"row", 0, 0, refuseWindowCall, "The row's number, from 1", "row()"},
    {"rank", 0, 0, refuseWindowCall, "The same, but rows that tie have the number of the first", "rank()"},
    {"json", 1, 1, buildJson, "The value that a text spells in JSON", "json(log).status"},
    {"type", 1, 1, plain<type, Nulls::AreValues>, "The name of a value's type, such as string, int or missing",
     "type(price)"},
    {"file", 0, 0, buildPlace<&Place::file>, "The path of the document's file, as it was given", "file()"},
    {"source", 0, 0, buildPlace<&Place::collection>, "The name of the document's collection", "source()"},
});

}  // namespace

std::span<const CallKind> structureCalls() { return kStructureCalls; }

}  // namespace mapfold
