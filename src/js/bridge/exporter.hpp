#pragma once

#include <jsapi.h>

#include <span>
#include <string_view>

#include "base/arena.hpp"
#include "js/bridge/boxes.hpp"
#include "js/bridge/terms.hpp"

namespace mapfold::js {

/// Copies values out of one global. It throws `Error` for one that cannot be stored.
class Exporter {
 public:
  /// No value that it copies may take more than `copyLimit` bytes.
  Exporter(JSContext* context, Boxes& boxes, Integers integers, size_t copyLimit);

  Value fromJs(JS::HandleValue value, Arena& arena, int depth = 0) {
    return value.isInt32() && integers_ != Integers::Doubles ? Value(value.toInt32()) : anyFromJs(value, arena, depth);
  }
  std::string_view text(JSString* string, Arena& arena);
  /// Of fields whose names `text` made.
  static Value objectOf(std::span<Field> fields);

  /// Whether it has copied `undefined` or NaN. Anyone may clear it.
  bool sawUndefined = false;

 private:
  Value anyFromJs(JS::HandleValue value, Arena& arena, int depth);
  Value readNumber(double number);
  Value readBigInt(JS::BigInt* number, Arena& arena);
  Value readObject(JS::HandleObject object, Arena& arena, int depth);
  Value readFields(JS::HandleObject object, Arena& arena, int depth);
  Value readElements(JS::HandleObject array, Arena& arena, int depth);
  Value readRegex(JS::HandleObject regex, Arena& arena);
  void checkSize(const Arena& arena, size_t moreBytes, int depth) const;

  JSContext* cx_;
  Boxes& boxes_;
  Integers integers_;
  size_t copyLimit_;
  const JSClass* plainClass_;
};

}  // namespace mapfold::js
