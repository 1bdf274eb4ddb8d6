#pragma once

#include <algorithm>
#include <memory>

#include "mapfold/accumulator.hpp"

namespace mapfold {

/// The accumulator of `min` (sign -1) and `max` (sign 1). Whether values of several types were mixed is judged at the
/// end, so that the verdict does not depend on which worker saw what.
class Extreme {
 public:
  static constexpr bool relocatable = true;

  explicit Extreme(int sign);
  Extreme(const Extreme& other);
  Extreme& operator=(const Extreme&) = delete;
  ~Extreme();

  void add(Value value, const Origin& origin) {
    if (value.isInteger() && value.type() == type_ && value.isPlainLong() == plainLong_) {
      if (sign_ > 0 ? value.bits() > bits_ : value.bits() < bits_) [[unlikely]]
        bits_ = value.bits();
    } else if (value.type() != Type::Double || type_ != Type::Double || !loses(value.asDouble())) {
      addAny(value, {{origin.position.piece, origin.position.emit},
                     origin.locator,
                     origin.mark});  // so that only this path stores it
    }
  }
  void merge(const Extreme& other);
  OwnedValue finish() const;
  OwnedValue save() const;
  void load(Value saved);
  size_t heapBytes() const { return others_ != nullptr ? othersBytes() : 0; }
  OwnedValue resume(Value stored, Value fresh) const;

 private:
  struct Others;

  void addAny(Value value, const Origin& origin);
  bool loses(double number) const {
    const auto best = __builtin_bit_cast(double, bits_);
    return sign_ > 0 ? number < best : number > best;
  }
  void addNumber(Value number);
  Others& others();
  size_t othersBytes() const;
  Value bestBinary() const { return plainLong_ ? Value(bits_) : Value::fromBits(type_, bits_); }
  Value bestNumber() const;

  // The best int, long or double.
  int64_t bits_ = 0;
  Type type_ = Type::Missing;
  bool plainLong_ = false;
  int8_t sign_;
  std::unique_ptr<Others> others_;
};

}  // namespace mapfold
