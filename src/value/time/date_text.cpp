#include "value/time/date_text.hpp"

namespace mapfold {

[[gnu::flatten]] std::optional<int64_t> parseIsoDate(std::string_view text) {
  DateText reader(text);
  bool hasTime = false;
  int64_t millis = reader.isoDateAndTime(hasTime);
  if (hasTime) {
    reader.take(' ');
    if (reader.rest() == "UTC") reader.skip(3);
    millis -= reader.offset().value_or(0);
  }
  return reader.done() ? std::optional(millis) : std::nullopt;
}

std::optional<int64_t> parseOffset(std::string_view text) {
  DateText reader(text);
  const auto offset = reader.offset();
  return reader.done() && text.size() > 1 ? offset : std::nullopt;
}

uint32_t nanosOfFraction(std::string_view digits) {
  uint32_t nanos = 0;
  for (size_t place = 3; place < 9; ++place) nanos = nanos * 10 + (place < digits.size() ? digits[place] & 15 : 0);
  return nanos;
}

uint32_t nanosPastMillisecond(std::string_view time) {
  constexpr size_t kClock = 6;
  // Most times have no such digits, and in ISO's layout that shows at once.
  if (time.size() >= 19 && time[4] == '-' && time[16] == ':' && (time.size() < 24 || !isDigit(time[23]))) return 0;
  for (size_t at = kClock; at + 4 < time.size(); ++at) {
    if (time[at] != '.' && time[at] != ',') continue;
    const bool afterSeconds = time[at - 3] == ':' || DateText(time.substr(at - kClock)).digitCount() == kClock;
    const std::string_view digits = time.substr(at + 1, DateText(time.substr(at + 1)).digitCount());
    if (afterSeconds && !digits.empty()) return nanosOfFraction(digits);
  }
  return 0;
}

}  // namespace mapfold
