#pragma once

#include <js/Array.h>
#include <jsapi.h>

#include <array>
#include <string>
#include <vector>

#include "base/arena.hpp"
#include "mapfold/value.hpp"

namespace mapfold::js {

/// A call into SpiderMonkey failed, and the context knows why.
struct Pending {};

template <class T>
T check(T result) {
  if (!result) throw Pending();
  return result;
}

/// Copies values into and out of one global. A type that JavaScript lacks is a box: an object that hides its content.
class Converter {
 public:
  /// No value that it copies out may take more than `copyLimit` bytes.
  Converter(JSContext* context, size_t copyLimit);
  /// Takes `prototypes`, `builder` and `dress` from what types.js left on `native`. Until then it can make no box.
  void connect(JS::HandleObject native);

  /// The result is not rooted.
  JS::Value toJs(Value value) { return value.type() == Type::Int32 ? JS::Int32Value(value.bits()) : anyToJs(value); }
  JS::Value box(Value value);
  JSString* newString(std::string_view text);

  Value fromJs(JS::HandleValue value, Arena& arena, int depth = 0) {
    return value.isInt32() ? Value(value.toInt32()) : anyFromJs(value, arena, depth);
  }
  std::string_view text(JSString* string, Arena& arena);

  /// The method `valueOf` of boxed integers.
  static bool boxedNumber(JSContext* context, unsigned count, JS::Value* stack);

 private:
  /// The field names of objects that came lately. Frequent ones get a compiled object literal, which takes one call
  /// for all fields.
  struct Shape {
    std::vector<std::string> names;
    unsigned uses = 0;
  };
  static constexpr size_t kShapes = 512;

  JS::Value anyToJs(Value value);
  JS::Value newArray(std::span<const Value> elements);
  JS::Value newObject(std::span<const Field> fields);
  JS::Value newRegex(Value regex);
  JS::Value namesOf(std::span<const Field> fields);
  /// Undefined while the shape is rare.
  JS::Value builderFor(std::span<const Field> fields);

  Value anyFromJs(JS::HandleValue value, Arena& arena, int depth);
  Value readObject(JS::HandleObject object, Arena& arena, int depth);
  Value readFields(JS::HandleObject object, Arena& arena, int depth);
  Value readElements(JS::HandleObject array, Arena& arena, int depth);
  Value readRegex(JS::HandleObject regex, Arena& arena);
  Value unbox(JSObject* box, Arena& arena);
  void checkSize(const Arena& arena, size_t moreBytes, int depth) const;

  JSContext* cx_;
  size_t copyLimit_;
  const JSClass* plainClass_;
  JS::PersistentRootedVector<JS::Value> prototypes_;
  JS::PersistentRootedVector<JS::Value> builders_;
  JS::PersistentRootedValue makeBuilder_;
  JS::PersistentRootedValue dress_;
  std::array<Shape, kShapes> shapes_;
  /// Compiling costs as much as building hundreds of objects, so input whose shapes never settle has to give it up.
  unsigned compilesLeft_ = 4 * kShapes;
  std::u16string wide_;
};

}  // namespace mapfold::js
