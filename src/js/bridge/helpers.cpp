#include "js/bridge/helpers.hpp"

#include <thread>

#include "base/text.hpp"
#include "value/bson.hpp"
#include "value/json/extended_json.hpp"
#include "value/json/json_writer.hpp"
#include "value/number/decimal.hpp"
#include "value/partial.hpp"
#include "value/values.hpp"

namespace mapfold::js {
namespace {

/// `construct(name, ...arguments)`
OwnedValue construct(Value arguments) {
  Arena arena;
  return callShellConstructor(arguments[0].asString(), arguments.elements().subspan(1), arena);
}

/// The digits, hex digits or code in a box.
OwnedValue content(Value arguments) {
  const Value box = arguments[0];
  if (box.isInteger()) return std::to_string(box.bits());
  if (box.type() == Type::Decimal) return Decimal::of(box).toString();
  if (box.type() == Type::Code) return box.bytes();
  if (box.type() == Type::ObjectId || box.type() == Type::Binary) return toHex(box.bytes());
  throw Error(concat("this method is not for ", describe(box)));
}

/// The part of `tree` that equals `object`, or missing.
Value findEqual(Value object, Value tree) {
  if (!tree.isObject() && !tree.isArray()) return {};
  if (!isPartial(tree) && tree == object) return tree;
  for (size_t i = 0; i < (tree.isArray() ? tree.size() : heldFields(tree).size()); ++i) {
    if (const Value found = findEqual(object, tree.isArray() ? tree[i] : heldFields(tree)[i].value); found.exists())
      return found;
  }
  return {};
}

/// JavaScript has forgotten which whole numbers were doubles, but the document that an object came from has not.
double bsonSize(Value object, Value document) {
  const Value original = findEqual(object, document);
  Buffer bson;
  appendBson(bson, original.exists() ? original : object);
  return static_cast<double>(bson.size());
}

/// `quoteLine(message, line)`. Both may hold text from the user's data.
OwnedValue quoteLine(Value arguments) {
  const std::string_view line = arguments[1].asString();
  return concat(printable(shortened(arguments[0].asString(), 2000)), line.empty() ? "" : "\n    ",
                printable(shortened(line, 160)));
}

void sleep(double millis, const Interrupt& interrupt) {
  using Millis = std::chrono::duration<double, std::milli>;
  const auto start = std::chrono::steady_clock::now();
  for (Millis left{millis}; left.count() > 0; left = Millis(millis) - (std::chrono::steady_clock::now() - start)) {
    interrupt.check();
    std::this_thread::sleep_for(std::min(left, Millis(10)));
  }
}

}  // namespace

std::string typedJson(Value value) {
  Buffer text;
  appendJson(text, value, JsonStyle::KeepTypes);
  return std::string(text.view());
}

std::vector<std::pair<const char*, HostFunction>> hostHelpers(const Runtime& runtime, std::function<Value()> document) {
  const auto print = [&runtime](Value arguments) {
    runtime.log(arguments[0].asString());
    return OwnedValue();
  };
  const auto pause = [&runtime](Value arguments) {
    sleep(arguments[0].asDouble(), runtime.interrupt);
    return OwnedValue();
  };
  const auto noteChance = [&runtime](Value /*arguments*/) {
    runtime.metChance = true;
    return OwnedValue();
  };
  return {
      {"construct", construct},
      {"content", content},
      {"bsonSize", [document = std::move(document)](Value arguments) { return bsonSize(arguments[0], document()); }},
      {"quoteLine", quoteLine},
      {"json", [](Value arguments) { return typedJson(arguments[0]); }},
      {"utf8Hex", [](Value arguments) { return toHex(arguments[0].asString()); }},
      {"compare", [](Value arguments) { return std::clamp(compare(arguments[0], arguments[1]), -1, 1); }},
      {"noteChance", noteChance},
      {"print", print},
      {"sleep", pause}};
}

}  // namespace mapfold::js
