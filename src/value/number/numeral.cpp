#include "value/number/numeral.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "value/partial.hpp"

namespace mapfold {
namespace {

using Marks = std::span<const std::string_view>;

/// Also the no-break, narrow and thin ones.
constexpr auto kSpaces = std::to_array<std::string_view>({" ", "\u00a0", "\u202f", "\u2009"});
constexpr auto kLineSpaces = std::to_array<std::string_view>({"\t", "\r", "\n"});
constexpr auto kMinuses = std::to_array<std::string_view>({"-", "\u2212"});
constexpr auto kPlus = std::to_array<std::string_view>({"+"});
/// Where one of the first four stands in front, a comma separates thousands.
constexpr auto kCurrencies =
    std::to_array<std::string_view>({"$", "£", "¥", "₹", "€", "R$", "₩", "₽", "₺", "₪", "₫", "₱", "₦", "฿"});

bool takeFirst(std::string_view& text, Marks marks) {
  const auto mark = std::ranges::find_if(marks, [&](std::string_view each) { return text.starts_with(each); });
  if (mark != marks.end()) text.remove_prefix(mark->size());
  return mark != marks.end();
}

bool takeLast(std::string_view& text, Marks marks) {
  const auto mark = std::ranges::find_if(marks, [&](std::string_view each) { return text.ends_with(each); });
  if (mark != marks.end()) text.remove_suffix(mark->size());
  return mark != marks.end();
}

size_t takeDigits(std::string_view& text) {
  const auto count = static_cast<size_t>(std::ranges::find_if_not(text, isDigit) - text.begin());
  text.remove_prefix(count);
  return count;
}

/// A point, a comma, a space for all spaces, or NUL.
char takeMark(std::string_view& text) {
  if (!text.starts_with('.') && !text.starts_with(',')) return !text.empty() && takeFirst(text, kSpaces) ? ' ' : '\0';
  const char mark = text[0];
  text.remove_prefix(1);
  return mark;
}

}  // namespace

Numeral::Numeral(std::string_view text) {
  if (!text.empty() && !isDigit(text[0])) {
    negative_ = takeFirst(text, kMinuses);
    mayBeCode_ = !negative_ && takeFirst(text, kPlus);
  }
  if (text.empty() || !(isDigit(text[0]) || text[0] == '.' || text[0] == ',')) return;
  digits_ = {text.begin(), std::ranges::find_if(text, [](char c) { return c == 'e' || c == 'E'; })};
  exponent_ = text.substr(digits_.size());
  if (!exponent_.empty()) {
    std::string_view rest = exponent_.substr(1);
    const bool hasSign = rest.starts_with('-') || rest.starts_with('+');
    rest.remove_prefix(hasSign ? 1 : 0);
    if (takeDigits(rest) == 0 || !rest.empty()) return;
    // Programs write 1e+03 or 1.0E3.
    mayBeCode_ = mayBeCode_ || (!hasSign && std::ranges::all_of(digits_, isDigit));
  }
  form_ = formOfMarks();
}

Numeral::Form Numeral::formOfMarks() {
  std::string_view rest = digits_;
  const size_t first = takeDigits(rest);
  mayBeCode_ = mayBeCode_ || (first > 1 && digits_[0] == '0');
  if (rest.empty()) return Form::Whole;

  const bool mayGroup = first >= 1 && first <= 3 && digits_[0] != '0' && exponent_.empty();
  const char groupMark = takeMark(rest);
  char mark = groupMark;
  size_t last = takeDigits(rest);
  const bool isLone = rest.empty();
  while (!rest.empty()) {
    if (!mayGroup || last != 3 || mark != groupMark || (mark = takeMark(rest)) == '\0') return Form::None;
    last = takeDigits(rest);
  }
  if (mark == '.' && exponent_.empty()) fraction_ = digits_.substr(digits_.size() - last);
  if (mark == groupMark && mayGroup && last == 3) {
    if (mark == ' ') return Form::Whole;
    if (isLone) return mark == '.' ? Form::LonePoint : Form::LoneComma;
    return mark == '.' ? Form::Points : Form::Point;
  }
  if (mark == ' ' || mark == '\0' || (!isLone && mark == groupMark)) return Form::None;
  if (mark == ',') return first != 0 && last != 0 ? Form::Comma : Form::None;
  mayBeCode_ = mayBeCode_ || last == 0;
  return first + last != 0 ? Form::Point : Form::None;
}

Numeral Numeral::ofAmount(std::string_view text) {
  if (const Numeral bare(text); bare.form_ != Form::None) return bare;
  int pluses = 0;
  int minuses = 0;
  int currencies = 0;
  bool groupsByComma = false;
  for (;;) {
    if (takeFirst(text, kSpaces) || takeLast(text, kSpaces)) continue;
    if (takeFirst(text, kLineSpaces) || takeLast(text, kLineSpaces)) continue;
    if (text.starts_with('(') && text.ends_with(')')) {
      text = text.substr(1, text.size() - 2);
      ++minuses;
    } else if (takeFirst(text, kMinuses) || takeLast(text, kMinuses)) {
      ++minuses;
    } else if (takeFirst(text, kPlus)) {
      ++pluses;
    } else if (takeFirst(text, Marks(kCurrencies).first(4))) {
      groupsByComma = true;
      ++currencies;
    } else if (takeFirst(text, kCurrencies) || takeLast(text, kCurrencies)) {
      ++currencies;
    } else {
      break;
    }
  }
  Numeral amount(pluses + minuses > 1 || currencies > 1 ? "" : text);
  amount.negative_ = minuses != 0;
  amount.isMoney_ = currencies != 0;
  if (groupsByComma && amount.form_ == Form::LoneComma) amount.form_ = Form::Point;
  return amount;
}

char Numeral::decimal() const {
  if (form_ == Form::Comma || form_ == Form::Points) return ',';
  return form_ == Form::Whole || form_ == Form::Point || (form_ == Form::LonePoint && !isMoney_) ? '.' : '\0';
}

bool Numeral::fits(char decimal) const {
  if (form_ == Form::LonePoint || form_ == Form::LoneComma) return decimal != '\0';
  return form_ == Form::Whole || (form_ != Form::None && decimal == this->decimal());
}

std::string Numeral::asJson(char decimal) const {
  std::string_view digits = digits_;
  while (digits.size() > 1 && digits[0] == '0' && isDigit(digits[1])) digits.remove_prefix(1);
  std::string json(digits.size() + 3, '-');
  char* to = json.data() + (negative_ ? 1 : 0);
  if (!isDigit(digits[0])) *to++ = '0';
  for (const char c : digits) {
    *to = c == decimal ? '.' : c;
    to += isDigit(c) || c == decimal ? 1 : 0;
  }
  if (to[-1] == '.') *to++ = '0';
  json.resize(static_cast<size_t>(to - json.data()));
  return json += exponent_;
}

void refuseVersionAsKey() {
  throw failure(Code::ConversionFailure,
                "a key comes from a column in which a number may be a version: give its type with " +
                    option("ReadOptions::types"));
}

void refuseVersionsIn(Value key, Value row) {
  if (key.isObject()) {
    for (const Field& part : heldFields(key)) refuseVersionsIn(part.value, row);
  } else if (key.isArray()) {
    for (const Value part : key.elements()) refuseVersionsIn(part, row);
  } else if (key.type() == Type::Double && row.isObject()) {
    const auto isKey = [key](const Field& cell) { return isPossibleVersion(cell.value) && cell.value == key; };
    if (std::ranges::any_of(heldFields(row), isKey)) refuseVersionAsKey();
  }
}

bool isNumberInDoubt(Value text) {
  const Numeral amount = Numeral::ofAmount(text.bytes());
  if (amount.form() == Numeral::Form::LonePoint && text.binarySubtype() == kPointInDoubt) return true;
  return amount.form() != Numeral::Form::None && amount.decimal() == '\0';
}

FirmError refusalOfDoubt(Value text) {
  return FirmError(typeError(concat("expected a number, found the text \"", printable(shortened(text.bytes())),
                                    R"(", which has two readings: write number(X, ".") for numbers like 1,200.5 or )",
                                    R"(number(X, ",") for numbers like 1.200,5)")));
}

}  // namespace mapfold
