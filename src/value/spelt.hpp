#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "base/digits.hpp"
#include "mapfold/value.hpp"

/// Text that stands for a number or a time does not order as they do: "9" comes after "100".
namespace mapfold {

/// One such as "12/31/2023 9:30", which refers to its text.
struct YearLastDate {
  static std::optional<YearLastDate> of(std::string_view written);

  int first = 0;
  int second = 0;
  int year = 0;
  char separator = '/';
  bool hasShortYear = false;
  std::string_view clock{};
};

/// The number (also "1,200.00", "$9.50" or "12%") or the time that a text spells, in the zone of the current job. A
/// number or a date stands for itself.
class Spelt {
 public:
  /// With the month first and with the day first. They differ only for a date such as 01/02/2024.
  static constexpr size_t kReadings = 2;
  /// A bit for each.
  using Readings = unsigned;
  static constexpr Readings kAllReadings = 3;

  explicit Spelt(Value value);

  bool exists() const { return fits() != 0; }
  bool isNumber() const { return readings_[0].isNumber(); }
  /// Missing if the text cannot be read so. It owns no memory.
  Value operator[](size_t reading) const { return readings_[reading]; }
  Readings fits() const { return (readings_[0].exists() ? 1 : 0) | (readings_[1].exists() ? 2 : 0); }
  bool hasOneReading() const { return hasOneReading_; }

 private:
  std::array<Value, kReadings> readings_;
  bool hasOneReading_ = true;
};

bool startsLikeSpelt(std::string_view text);

/// False for most words, names and ids, at the cost of a few instructions.
inline bool maySpell(std::string_view text) {
  if (text.size() >= 8) {
    const auto word = loadBytes<uint64_t>(text.data());
    const bool isLowerOrDigits = ((word >> 1) & (word | word >> 2) & 0x10 * kEveryByte) == 0x10 * kEveryByte;
    if (isLowerOrDigits && (word & 0x40 * kEveryByte) != 0) return false;
  }
  return startsLikeSpelt(text);
}

/// True if they have one layout, in which text orders as what it spells: "007" and "120", or ISO times with one offset.
bool haveSortableLayout(std::string_view left, std::string_view right);

/// The readings by which `first` is a greater number, or a later time, than `second`.
Spelt::Readings readingsWithGreater(Value first, Value second);

/// Tells a column of numbers or times, perhaps with stray words, from one of words with a stray "1984".
struct SpeltTally {
  void addWord(std::string_view text) { lead -= text.empty() ? 0 : 1; }
  void add(const Spelt& spelt) {
    ++lead;
    fits &= spelt.fits();
  }
  void merge(const SpeltTally& other) {
    lead += other.lead;
    fits &= other.fits;
  }
  /// Those by which the column's order is to be judged. None for words.
  Spelt::Readings readings() const { return lead < 0 ? 0 : fits != 0 ? fits : Spelt::kAllReadings; }

  /// The texts that spell something, less those that do not.
  int64_t lead = 0;
  Spelt::Readings fits = Spelt::kAllReadings;
};

}  // namespace mapfold
