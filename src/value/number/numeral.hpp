#pragma once

#include <bit>
#include <string>
#include <string_view>

#include "base/codes.hpp"
#include "mapfold/value.hpp"
#include "value/firm_error.hpp"

/// Numbers as people write them, by one of two conventions that are known by their decimal mark: 1,200.5 or 1.200,5.
namespace mapfold {

/// Digits with a sign, marks and an exponent. Spaces may stand between thousands. It refers to its text.
class Numeral {
 public:
  enum class Form : uint8_t {
    None,       ///< It is no number.
    Whole,      ///< 1200 or 1 200: the same by both conventions.
    Point,      ///< 1.5, 1,200.5 or 1,200,000
    Comma,      ///< 1,5 or 1.200,5
    Points,     ///< 1.200.000
    LonePoint,  ///< 1.200, which has two readings.
    LoneComma,  ///< 1,200, likewise.
  };

  explicit Numeral(std::string_view text);

  /// With spaces around it, a currency's sign, or a minus as accountants write it: "($4.50)", "1,50 €".
  static Numeral ofAmount(std::string_view text);

  Form form() const { return form_; }
  /// As a number it would lose what may tell it from others: 00501, +47, 12e3, "7.".
  bool mayBeCode() const { return mayBeCode_; }
  /// The digits after a decimal point. Empty if there is an exponent.
  std::string_view fraction() const { return fraction_; }

  /// The decimal mark by which it is read when nothing else tells. NUL if it is in doubt, or no number.
  char decimal() const;
  bool fits(char decimal) const;
  /// For a decimal mark that fits.
  std::string asJson(char decimal) const;

 private:
  Form formOfMarks();

  std::string_view digits_;
  std::string_view exponent_;
  std::string_view fraction_;
  Form form_ = Form::None;
  bool negative_ = false;
  bool mayBeCode_ = false;
  bool isMoney_ = false;
};

/// For text: it is an amount with two readings.
bool isNumberInDoubt(Value text);
FirmError refusalOfDoubt(Value text);

// What a table knows of a cell travels with its value, in the byte that other types have for a subtype.

/// Text from a table in which 1.200 may well mean 1200.
inline constexpr uint8_t kPointInDoubt = 2;

/// A number from a column such as 3.9 and 3.10. It computes as any other, but is refused as a key.
inline Value asPossibleVersion(double number) {
  return Value::fromBytes(Type::Double, {std::bit_cast<const char*>(number), 0}, 1);
}
inline bool isPossibleVersion(Value number) { return number.type() == Type::Double && number.binarySubtype() != 0; }
[[noreturn]] void refuseVersionAsKey();
/// For a key that has been through JavaScript, and so has plain numbers: refuses one that equals such a cell of the
/// row.
void refuseVersionsIn(Value key, Value row);

}  // namespace mapfold
