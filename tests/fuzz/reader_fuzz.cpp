// Both JSON readers against simdjson's own parser and each other, and what is read against every way to write it.
#include <simdjson.h>

#include <map>
#include <regex>

#include "fuzz.hpp"
#include "input/json/indexed_parser.hpp"
#include "value/json/json_reader.hpp"
#include "value/json/json_writer.hpp"
#include "value/key.hpp"
#include "value/packed.hpp"
#include "value/values.hpp"

using namespace mapfold;

namespace {

std::string typedJson(Value value) {
  Buffer text;
  appendJson(text, value, JsonStyle::KeepTypes);
  return std::string(text.view());
}

bool agrees(Value ours, simdjson::dom::element theirs) {
  using Kind = simdjson::dom::element_type;
  switch (theirs.type()) {
    case Kind::OBJECT: {
      std::map<std::string_view, simdjson::dom::element> last;
      for (const auto field : simdjson::dom::object(theirs)) last[field.key] = field.value;
      if (!ours.isObject()) return last.size() - 1 < 2 && last.begin()->first.starts_with('$');
      for (const auto& [name, value] : last) {
        if (!agrees(ours[name], value)) return false;
      }
      return ours.size() == last.size();
    }
    case Kind::ARRAY: {
      size_t index = 0;
      for (const auto element : simdjson::dom::array(theirs)) {
        if (!agrees(ours[index++], element)) return false;
      }
      return ours.isArray() && ours.size() == index;
    }
    case Kind::INT64:
      return ours.isInteger() && ours.asInt() == int64_t(theirs);
    case Kind::UINT64:
      return ours.toString() == std::to_string(uint64_t(theirs));
    case Kind::DOUBLE:
      return ours.isNumber() && !ours.isInteger() && ours.asDouble() == double(theirs);
    case Kind::STRING:
      return ours == std::string_view(theirs);
    case Kind::BOOL:
      return ours == bool(theirs);
    default:
      return ours.type() == Type::Null;
  }
}

void checkWriters(Value value, Arena& arena) {
  Buffer bytes;
  pack(bytes, value);
  ByteReader packed(bytes.view());
  const std::string json = typedJson(value);
  require(typedJson(unpack(packed, arena)) == json && packed.atEnd(), "packing changes " + json);
  if (json.size() < 900) require(OwnedValue::parse(json) == value, "writing changes " + json);

  bytes.clear();
  const bool plain = appendKey(bytes, value);
  ByteReader key(bytes.view());
  const Value decoded = readKey(key, arena);
  require(decoded == value && key.atEnd() && (!plain || typedJson(decoded) == json), "its key changes " + json);
  Buffer left;
  Buffer right;
  appendKey(left, value[0]);
  appendKey(right, value[1]);
  require(!value[1].exists() || (left.view() <=> right.view()) == (value[0] <=> value[1]),
          "keys are out of order in " + json);
}

}  // namespace

void fuzz(std::string_view input) {
  Arena arena;
  Value relaxed;
  std::string cause;
  try {
    JsonReader reader(input, arena);
    const Value value = reader.readValue();
    if (!reader.skipSpace()) relaxed = value;
  } catch (const SyntaxError& fault) {
    cause = fault.explain(input);
  }

  Buffer padded;
  padded.append(input);
  *padded.room(1) = '\0';
  IndexedParser parser(arena);
  Value strict;
  // The second time, it knows the names.
  for (int reading = 0; reading < 2; ++reading) {
    if (!parser.index(padded.view()) || !parser.parse(strict) || parser.offset() != input.size()) strict = {};
    if (strict.exists()) require(relaxed.exists() && typedJson(relaxed) == typedJson(strict), "our two readers differ");
  }

  simdjson::dom::parser reference;
  simdjson::dom::element theirs;
  const auto error = reference.parse(input.data(), input.size()).get(theirs);
  if (error == simdjson::SUCCESS) {
    // We refuse malformed wrappers, deep nesting, and numbers that simdjson rounds to zero.
    const auto has = [](std::string_view text, std::string_view part) {
      return text.find(part) != std::string_view::npos;
    };
    const bool excused =
        has(input, "$") || has(input, "\\u0024") || has(cause, "nesting") || has(cause, "out of range");
    require(relaxed.exists() ? agrees(relaxed, theirs) : excused, "simdjson reads something else " + cause);
    require(strict.exists() || !relaxed.exists() || !(theirs.is_object() || theirs.is_array()),
            "the fast reader refuses plain JSON");
  } else if (strict.exists()) {
    // We hold large numbers exactly, and repair half surrogates.
    static const std::regex kBeyondSimdjson(R"(\\u[dD][89a-fA-F]|\d{19}|[eE]\+?0*[1-9]\d\d)");
    require(std::regex_search(input.begin(), input.end(), kBeyondSimdjson), "simdjson refuses it");
  }
  if (relaxed.exists()) checkWriters(relaxed, arena);
}
