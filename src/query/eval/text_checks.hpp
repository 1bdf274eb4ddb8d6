#pragma once

#include <span>
#include <string>

#include "base/text.hpp"
#include "query/eval/policy.hpp"
#include "value/spelt.hpp"

/// The strict checks of text that spells a number, a time or a truth, for the operations of every language. None fires
/// in a lenient job. Remedies are calls, or with `Policy::Mongo` operators.
namespace mapfold {

/// Which outcomes of a comparison count.
enum Accept : unsigned { kLess = 1, kEqual = 2, kGreater = 4 };

constexpr bool accepts(unsigned accepted, int order) {
  return (accepted & (order < 0 ? kLess : order == 0 ? kEqual : kGreater)) != 0;
}

/// Whether two texts would compare otherwise as the numbers or times that they spell.
bool compareOtherwise(Value left, Value right, unsigned accepted);
/// The start of the message for that, which goes on with `explainSpelt`.
std::string explainComparison(Value left, Value right);
void checkComparison(Value left, Value right, unsigned accepted, Policy language);

/// A constant text that many others are compared with. It clears most of those without reading them as anything.
class TextBound {
 public:
  explicit TextBound(std::string_view bound);

  /// If true, `compareOtherwise` is false.
  bool clears(std::string_view text) const {
    if (!isIso_ || text.size() < 10 || text[4] != '-' || text[7] != '-' || !isDigit(text[9])) return !spells_;
    const uint64_t day = dayOf(text);
    return day < firstNear_ || day > lastNear_ || isOnSameClock(text);
  }

 private:
  /// The eight digits of "2024-03-01", in their order.
  static uint64_t dayOf(std::string_view text) {
    return uint64_t{__builtin_bswap32(loadBytes<uint32_t>(text.data()))} << 32 |
           uint64_t{__builtin_bswap16(loadBytes<uint16_t>(text.data() + 5))} << 16 |
           __builtin_bswap16(loadBytes<uint16_t>(text.data() + 8));
  }
  bool isOnSameClock(std::string_view text) const;

  bool spells_;
  bool isIso_ = false;
  /// Outside these days, no offset can change the order.
  uint64_t firstNear_ = 0;
  uint64_t lastNear_ = 0;
  /// To the second, as "2024-03-01T00:00:00". Empty if it has another layout.
  std::string clock_;
  bool hasTimeOfDay_ = false;
  std::string offset_;
};

/// Whether `text` spells a value of the type of `other`: a number, a date or a boolean.
bool spellsTypeOf(Value text, Value other);
/// For two values that MongoDB compares by their types alone.
void checkUnlikeTypes(Value left, Value right);
/// For a value that MongoDB's sums and means pass over.
void checkSkippedTerm(Value value);
/// For values that have just been sorted.
void checkSorted(std::span<const Value> values, bool descending);

void checkTextAsTruth(Value text, Policy language);
/// For a value that counts as true unless it is null or false.
inline void checkTruth(Value value, Policy language) {
  if (value.isString() && value.size() == 5) [[unlikely]]
    checkTextAsTruth(value, language);
}

}  // namespace mapfold
