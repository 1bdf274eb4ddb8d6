#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mapfold/execution.hpp"
#include "value/number/numeral.hpp"

/// The rules that give a column of CSV its type. Each cell shows *traits*, and the type follows from the set of them
/// all, so the order of the cells does not matter.
namespace mapfold {

using Traits = uint64_t;

namespace trait {

inline constexpr Traits kWord = 1 << 0;
inline constexpr Traits kCode = 1 << 1;
inline constexpr Traits kQuotedByChoice = 1 << 2;
inline constexpr Traits kBoolean = 1 << 3;
inline constexpr Traits kWhole = 1 << 4;
inline constexpr Traits kPoint = 1 << 5;
inline constexpr Traits kComma = 1 << 6;
/// A decimal comma in a file of commas, which may be a list.
inline constexpr Traits kCommaAmongCommas = 1 << 7;
inline constexpr Traits kPoints = 1 << 8;
inline constexpr Traits kLonePoint = 1 << 9;
/// 1.200 in a file whose separator leaves the comma free.
inline constexpr Traits kLonePointInDoubt = 1 << 10;
inline constexpr Traits kLoneComma = 1 << 11;
inline constexpr Traits kTrailingZero = 1 << 12;
/// Of the header's cell.
inline constexpr Traits kName = 1 << 13;
inline constexpr Traits kGap = 1 << 14;

/// One such cell makes a column text, whatever the others are.
inline constexpr Traits kText = kWord | kCode | kQuotedByChoice;
inline constexpr Traits kNumber =
    kWhole | kPoint | kComma | kCommaAmongCommas | kPoints | kLonePoint | kLonePointInDoubt | kLoneComma;
/// The upper half has a bit for each length of a fraction.
inline constexpr Traits kFractionLengths = ~Traits{0} << 32;

inline Traits ofFraction(size_t length, char lastDigit) {
  return Traits{1} << (32 + std::min<size_t>(length, 31)) | (length > 1 && lastDigit == '0' ? kTrailingZero : 0);
}

/// In a file with that separator.
Traits ofForm(Numeral::Form form, char delimiter);

}  // namespace trait

struct ColumnType {
  enum class Kind : uint8_t { Text, Boolean, Number };

  bool operator==(const ColumnType& other) const = default;

  Kind kind = Kind::Text;
  /// Of numbers. NUL if they were asked for, but their convention is in doubt.
  char decimal = '\0';
  bool mayBeVersions = false;
};

/// `ReadOptions::types` and `decimal`, and the types that follow.
class TypeRules {
 public:
  struct Verdict {
    ColumnType type{};
    /// If cells made it text: the traits that did and, in a conflict, those on the other side.
    Traits cause = 0;
    Traits against = 0;
  };

  /// A wrong option is a usage error.
  explicit TypeRules(const ReadOptions& read);

  /// Those in `types`.
  std::vector<std::string> names() const;
  std::optional<ColumnType::Kind> given(const std::string& column) const;
  /// NUL unless it was given.
  char decimal() const { return decimal_; }

  Verdict judge(const std::string& column, Traits seen) const;
  /// No other cell can change the verdict.
  bool isFinal(const std::string& column, Traits seen) const;

 private:
  Verdict judgeNumbers(Traits seen) const;

  std::map<std::string, ColumnType::Kind> given_;
  std::optional<ColumnType::Kind> others_;
  char decimal_ = '\0';
};

/// The parts of a list such as a, `b,c`, d. They keep their backticks, and lose the spaces around them.
std::vector<std::string_view> splitNames(std::string_view list);
std::string withoutBackticks(std::string_view name);

std::string_view withoutPadding(std::string_view cell);

/// As programs and spreadsheets write them.
inline bool spellsBoolean(std::string_view cell) {
  return cell.size() == 4 ? cell == "true" || cell == "TRUE" || cell == "True"
                          : cell == "false" || cell == "FALSE" || cell == "False";
}

/// Null among numbers or booleans.
inline bool spellsGap(std::string_view cell) {
  return cell.empty() || cell == "NA" || cell == "N/A" || cell == "#N/A" || cell == "NaN" || cell == "NULL" ||
         cell == "null" || cell == "\\N";
}

}  // namespace mapfold
