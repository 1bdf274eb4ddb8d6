#include "input/csv/column_type.hpp"

#include <bit>

#include "base/lasting.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"

namespace mapfold {

using Kind = ColumnType::Kind;
using namespace trait;

Traits trait::ofForm(Numeral::Form form, char delimiter) {
  switch (form) {
    case Numeral::Form::Whole:
      return kWhole;
    case Numeral::Form::Point:
      return kPoint;
    case Numeral::Form::Comma:
      return delimiter == ',' ? kCommaAmongCommas : kComma;
    case Numeral::Form::Points:
      return kPoints;
    case Numeral::Form::LonePoint:
      return delimiter == ',' || delimiter == '\t' ? kLonePoint : kLonePointInDoubt;
    case Numeral::Form::LoneComma:
      return kLoneComma;
    default:
      return kWord;
  }
}

TypeRules::TypeRules(const ReadOptions& read) {
  static const auto& kKinds = lasting(
      std::map<std::string_view, Kind>{{"text", Kind::Text}, {"number", Kind::Number}, {"boolean", Kind::Boolean}});
  if (read.decimal != "." && read.decimal != "," && !read.decimal.empty())
    throw Error::usage(
        concat(option("ReadOptions::decimal"), " takes a point or a comma, not ", printable(read.decimal)));
  decimal_ = read.decimal.c_str()[0];
  for (const std::string_view part : splitNames(read.types)) {
    const size_t sign = part.rfind('=');
    const auto kind =
        sign == std::string_view::npos ? kKinds.end() : kKinds.find(withoutPadding(part.substr(sign + 1)));
    if (kind == kKinds.end()) {
      throw Error::usage(concat("the types are text, number and boolean, as in ",
                                option("ReadOptions::types", "'zip=text,n=number'"), ", which ", printable(part),
                                " is not like"));
    }
    const std::string_view name = withoutPadding(part.substr(0, sign));
    if (name == "*" ? std::exchange(others_, kind->second).has_value()
                    : !given_.emplace(withoutBackticks(name), kind->second).second) {
      throw Error::usage(concat(option("ReadOptions::types"), " names ", printable(name), " twice"));
    }
  }
}

std::vector<std::string> TypeRules::names() const {
  std::vector<std::string> names;
  for (const auto& [name, kind] : given_) names.push_back(name);
  return names;
}

std::optional<Kind> TypeRules::given(const std::string& column) const {
  const auto found = given_.find(column);
  return found != given_.end() ? found->second : others_;
}

TypeRules::Verdict TypeRules::judge(const std::string& column, Traits seen) const {
  if (const auto kind = given(column)) {
    if (*kind != Kind::Number) return {{*kind}};
    return {{Kind::Number, decimal_ != '\0' ? decimal_ : judgeNumbers(seen).type.decimal}};
  }
  if ((seen & kText) != 0) return {.cause = kText};
  if ((seen & kNumber) == 0) return {{(seen & kBoolean) != 0 ? Kind::Boolean : Kind::Text}};
  return (seen & kBoolean) != 0 ? Verdict{.cause = kBoolean, .against = kNumber} : judgeNumbers(seen);
}

TypeRules::Verdict TypeRules::judgeNumbers(Traits seen) const {
  constexpr Traits kOnlyByComma = kComma | kCommaAmongCommas | kPoints;
  const auto has = [seen](Traits traits) { return (seen & traits) != 0; };
  char decimal = decimal_;
  if (decimal != '\0') {
    if (const Traits other = decimal == '.' ? kOnlyByComma : kPoint; has(other)) return {.cause = other};
  } else if (has(kPoint)) {
    if (has(kOnlyByComma)) return {.cause = kOnlyByComma, .against = kPoint};
    decimal = '.';
  } else {
    const Traits doubts = kCommaAmongCommas | (has(kComma) ? 0 : kPoints | kLoneComma | kLonePointInDoubt);
    if (has(doubts)) return {.cause = doubts};
    decimal = has(kComma) ? ',' : '.';
  }
  const bool mayBeVersions = decimal == '.' && has(kTrailingZero) && std::popcount(seen & kFractionLengths) > 1;
  return {{Kind::Number, decimal, mayBeVersions}};
}

bool TypeRules::isFinal(const std::string& column, Traits seen) const {
  const auto kind = given(column);
  return kind ? kind != Kind::Number || decimal_ != '\0' : (seen & kText) != 0;
}

std::vector<std::string_view> splitNames(std::string_view list) {
  std::vector<std::string_view> parts;
  bool inBackticks = false;
  for (size_t start = 0, at = 0; !list.empty() && at <= list.size(); ++at) {
    if (at != list.size() && list[at] == '`') inBackticks = !inBackticks;
    if (at != list.size() && (list[at] != ',' || inBackticks)) continue;
    parts.push_back(withoutPadding(list.substr(start, at - start)));
    start = at + 1;
  }
  return parts;
}

std::string withoutBackticks(std::string_view name) {
  const bool has = name.size() > 1 && name.starts_with('`') && name.ends_with('`');
  return std::string(has ? name.substr(1, name.size() - 2) : name);
}

std::string_view withoutPadding(std::string_view cell) {
  while (cell.starts_with(' ')) cell.remove_prefix(1);
  while (cell.ends_with(' ')) cell.remove_suffix(1);
  return cell;
}

}  // namespace mapfold
