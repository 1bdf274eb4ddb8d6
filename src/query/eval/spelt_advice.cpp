#include "query/eval/spelt_advice.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "input/csv/column_type.hpp"
#include "value/json/json_tokens.hpp"
#include "value/path_names.hpp"
#include "value/spelt.hpp"
#include "value/strictness.hpp"
#include "value/time/date_text.hpp"

namespace mapfold {
namespace {

std::string formatOf(const YearLastDate& date, bool dayFirst) {
  const auto colons = std::ranges::count(date.clock, ':');
  const bool hasHalf = date.clock.ends_with('M') || date.clock.ends_with('m');
  const std::string clock = concat(date.clock.starts_with(',') ? ", " : " ", hasHalf ? "%I" : "%H", ":%M",
                                   colons > 1 ? ":%S" : "", hasHalf ? " %p" : "");
  return concat(dayFirst ? "%d" : "%m", date.separator, dayFirst ? "%m" : "%d", date.separator,
                date.hasShortYear ? "%y" : "%Y", colons != 0 ? clock : "");
}

/// Empty if MongoDB has none that reads such text.
std::string operatorThatReads(Value example, std::string_view operand) {
  const std::string_view text = example.bytes();
  constexpr size_t kDigitsOfDouble = 15;
  Arena arena;
  if (spellsBoolean(text)) return concat("{$eq: [{$toLower: ", operand, R"(}, "true"]})");
  if (parseIsoDate(text) && !Spelt(example).isNumber()) return concat("{$toDate: ", operand, '}');
  if (!parseNumber(text, arena) && !std::ranges::all_of(text, isDigit)) return "";
  return concat(text.size() > kDigitsOfDouble ? "{$toDecimal: " : "{$toDouble: ", operand, '}');
}

std::string storedAsText(Value example, std::string_view remedy) {
  const Spelt spelt(example);
  const bool isInDoubt = !spelt.hasOneReading() && spelt.fits() == Spelt::kAllReadings;
  return concat(spelt.isNumber() ? "numbers"
                : spelt.exists() ? "times"
                                 : "booleans",
                " stored as text: ", remedy, isInDoubt ? ". If the day comes first, swap %m and %d" : "");
}

}  // namespace

bool needsDayFirst(Value example) {
  const auto date = example.isString() ? YearLastDate::of(example.bytes()) : std::nullopt;
  return date && (date->separator == '.' || !Spelt(example)[0].exists());
}

Value clearerOf(Value first, Value second) { return Spelt(second).fits() < Spelt(first).fits() ? second : first; }

std::string callThatReads(Value example, std::string_view operand, bool dayFirst) {
  const Spelt spelt(example);
  if (!spelt.exists()) return concat("lower(text(", operand, R"()) == "true")");
  if (const auto date = YearLastDate::of(example.bytes())) {
    return concat("time(", operand, ", \"", formatOf(*date, needsDayFirst(example) || (dayFirst && spelt[1].exists())),
                  "\")");
  }
  if (example.bytes().ends_with('%')) return concat("number(replace(", operand, R"(, "%", "")))");
  return concat(spelt.isNumber() ? "number(" : "time(", operand, ')');
}

std::string asExpressionPath(std::string_view dotted) {
  std::string path;
  for (const std::string_view name : split(dotted, '.')) appendPathStep(path, name);
  return path;
}

std::string jobThatReads(Value example, std::string_view path) {
  const std::string operand = path.empty() ? "PATH" : asExpressionPath(path);
  const bool isName = path.find('.') == kNone;
  const std::string select =
      concat("'{...this, ", isName ? operand : "key", ": ", callThatReads(example, operand), "}'");
  return concat("read them in a first job, find ", option("Options::select", select), isName ? "" : ", and use key");
}

std::string explainSpelt(Value example, Policy language) {
  if (language == Policy::Strict) return storedAsText(example, "read them with " + callThatReads(example, "..."));
  const std::string conversion = operatorThatReads(example, "...");
  return storedAsText(example, conversion.empty() ? jobThatReads(example, "") : "read them with " + conversion);
}

std::string explainSpeltPath(Value example, std::string_view path, std::string_view outsidePipeline) {
  if (!Strictness::current().inPipeline) return storedAsText(example, outsidePipeline);
  const std::string conversion = operatorThatReads(example, concat("\"$", path, '"'));
  return storedAsText(example, conversion.empty()
                                   ? jobThatReads(example, path)
                                   : concat("convert them first, as in {$set: {\"", path, "\": ", conversion, "}}"));
}

}  // namespace mapfold
