#pragma once

#include <js/RegExpFlags.h>
#include <jsapi.h>

#include <array>
#include <utility>

#include "base/arena.hpp"
#include "mapfold/value.hpp"

namespace mapfold::js {

/// A value of a type that JavaScript lacks is a box: an object that hides its content. types.js gives it its methods.
class Boxes {
 public:
  explicit Boxes(JSContext* context) : cx_(context), prototypes_(context) {}
  /// Takes what types.js left on `native`. Until then it can make no box.
  void connect(JS::HandleObject native);

  /// The result is not rooted.
  JS::Value box(Value value);
  static bool isBox(const JSObject* object);
  Value unbox(JSObject* box, Arena& arena);
  /// The one value of `MinKey` or `MaxKey`, which is a function.
  JSObject* bound(Type type) const { return &prototypes_[static_cast<size_t>(type)].toObject(); }

  /// The method `valueOf` of boxed integers.
  static bool number(JSContext* context, unsigned count, JS::Value* stack);

 private:
  JSContext* cx_;
  JS::PersistentRootedVector<JS::Value> prototypes_;
};

/// The options that BSON's regular expressions and JavaScript's share. One with any other stays in a box.
constexpr std::array<std::pair<char, uint8_t>, 4> kRegexFlags = {{{'i', JS::RegExpFlag::IgnoreCase},
                                                                  {'m', JS::RegExpFlag::Multiline},
                                                                  {'s', JS::RegExpFlag::DotAll},
                                                                  {'u', JS::RegExpFlag::Unicode}}};

}  // namespace mapfold::js
