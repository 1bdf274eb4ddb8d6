#include "streaming/key_fields.hpp"

#include <charconv>

#include "base/text.hpp"
#include "value/key.hpp"

namespace mapfold {
namespace {

bool takeByte(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view takeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

bool takeNumber(std::string_view& text, size_t& number) {
  const std::string_view digits = takeDigits(text);
  return digits.size() < 10 && std::from_chars(digits.begin(), digits.end(), number).ec == std::errc();
}

/// The text's start as `-?digits.digits`, of any length. Text with no such start is zero.
void appendNumberOrder(Buffer& out, std::string_view text) {
  const bool minus = takeByte(text, '-');
  std::string_view whole = takeDigits(text);
  std::string_view fraction = takeByte(text, '.') ? takeDigits(text) : "";
  while (whole.starts_with('0')) whole.remove_prefix(1);
  while (fraction.ends_with('0')) fraction.remove_suffix(1);
  const bool negative = minus && !(whole.empty() && fraction.empty());
  out.push(negative ? 1 : 2);
  const size_t start = out.size();
  out.appendRaw(__builtin_bswap32(static_cast<uint32_t>(whole.size())));
  out.append(whole);
  out.append(fraction);
  out.push('\0');
  if (negative) invertKey(out, start);
}

/// Java's arithmetic, with its signed bytes.
uint32_t javaHash(uint32_t hash, std::string_view bytes) {
  for (const char byte : bytes) hash = 31 * hash + static_cast<uint32_t>(static_cast<int8_t>(byte));
  return hash;
}

}  // namespace

void KeyFields::Span::takeLetters(std::string_view& text) {
  for (; text.starts_with('n') || text.starts_with('r'); text.remove_prefix(1))
    (text[0] == 'n' ? numeric : reverse) = true;
}

bool KeyFields::Span::parse(std::string_view text) {
  const auto takePlace = [&](size_t& field, size_t& byte) {
    if (!takeNumber(text, field) || field == 0 || (takeByte(text, '.') && !takeNumber(text, byte))) return false;
    takeLetters(text);
    return true;
  };
  return takePlace(firstField, firstByte) && firstByte != 0 &&
         (!takeByte(text, ',') || takePlace(lastField, lastByte)) && text.empty();
}

KeyFields::KeyFields(std::string_view options, std::string separator, std::string_view property)
    : separator_(std::move(separator)) {
  std::vector<std::string_view> words = split(options, ' ');
  std::erase(words, "");
  Span whole;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string_view word = words[i];
    bool understood = takeByte(word, '-') && !word.empty();
    if (takeByte(word, 'k')) {
      understood = understood && spans_.emplace_back().parse(word.empty() && i + 1 < words.size() ? words[++i] : word);
    } else {
      whole.takeLetters(word);
      understood = understood && word.empty();
    }
    if (!understood) throw Error::usage(concat(property, " takes -n, -r and keys such as -k2,2nr, not ", words[i]));
  }
  for (Span& span : spans_) {
    if (span.numeric || span.reverse) continue;
    span.numeric = whole.numeric;
    span.reverse = whole.reverse;
  }
  if (spans_.empty() && !words.empty()) spans_.push_back(whole);
}

size_t KeyFields::startOfField(std::string_view key, size_t field) const {
  size_t at = 0;
  for (; field > 1; --field, at += separator_.size()) {
    at = key.find(separator_, at);
    if (at == kNone) break;
  }
  return at;
}

std::optional<std::string_view> KeyFields::partOf(std::string_view key, const Span& span) const {
  size_t start = startOfField(key, span.firstField);
  if (start == kNone || start + span.firstByte > key.size()) return std::nullopt;
  start += span.firstByte - 1;
  size_t end = span.lastField == 0 ? kNone : startOfField(key, span.lastField);
  if (end != kNone) end = span.lastByte == 0 ? key.find(separator_, end) : end + span.lastByte;
  return key.substr(start, std::max(start, end) - start);
}

void KeyFields::appendOrder(Buffer& out, std::string_view key) const {
  for (const Span& span : spans_) {
    const size_t start = out.size();
    if (const auto part = partOf(key, span); !part) {
      out.push('\0');
    } else if (span.numeric) {
      appendNumberOrder(out, *part);
    } else {
      appendKey(out, *part);
    }
    if (span.reverse) invertKey(out, start);
  }
}

unsigned KeyFields::partition(std::string_view key, unsigned reducers) const {
  uint32_t hash = empty() ? javaHash(1, key) : 0;
  for (const Span& span : spans_) hash = javaHash(hash, partOf(key, span).value_or(""));
  return (hash & INT32_MAX) % reducers;
}

}  // namespace mapfold
