#pragma once

#include <memory>

#include "query/eval/policy.hpp"
#include "value/spelt.hpp"

namespace mapfold {

/// Most texts differ in their first byte, and then need no call.
inline bool isBefore(std::string_view text, std::string_view other) {
  if (text.empty() || other.empty() || text[0] == other[0]) return text < other;
  return static_cast<uint8_t>(text[0]) < static_cast<uint8_t>(other[0]);
}

/// The strict check of a least (sign -1) or greatest (sign 1) value, as part of its state: where text is among the
/// values, the winner must also win as the number or time that it spells.
class SpeltExtreme {
 public:
  SpeltExtreme() = default;
  SpeltExtreme(const SpeltExtreme& other) { merge(other, 1); }
  SpeltExtreme(SpeltExtreme&&) noexcept = default;
  SpeltExtreme& operator=(SpeltExtreme other) noexcept;
  ~SpeltExtreme() = default;

  /// Call it where either is text. `best` is the winner so far, in BSON order.
  void add(Value value, Value best, int sign);
  /// For the winner of a state that has had no text, where it meets one that has.
  void rank(Value value, int sign);
  void merge(const SpeltExtreme& other, int sign);
  /// Throws unless the job is lenient. The remedy is in `language`.
  void check(Value winner, int sign, Policy language) const;

  OwnedValue save() const;
  void load(Value saved);
  size_t heapBytes() const { return bests_ != nullptr ? sizeof(Bests) + 16 : 0; }

 private:
  /// The best number, and the best time by each reading.
  struct Bests {
    std::array<Value, 1 + Spelt::kReadings> values{};
    /// The least text that spells something.
    OwnedValue example{};
  };

  bool isIdleInteger(std::string_view text, int sign) const;
  void addAny(Value value, Value best, int sign);
  void keep(const Spelt& spelt, int sign);
  void keep(size_t index, Value value, int sign);
  void keepExample(Value text);

  SpeltTally tally_;
  std::unique_ptr<Bests> bests_;
};

}  // namespace mapfold
