#include "mapfold/error.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace mapfold {
namespace {

/// The size of the "file:line" that a message starts with, or zero.
size_t leadingPlaceSize(std::string_view message) {
  const size_t end = message.find(": ");
  if (end == kNone) return 0;
  const size_t colon = message.substr(0, end).find_last_not_of("0123456789");
  return colon != kNone && colon + 1 < end && message[colon] == ':' ? end : 0;
}

}  // namespace

std::string Error::place() const { return {what(), causeStart_ != 0 ? placeEnd_ : leadingPlaceSize(what())}; }

std::string Error::cause() const {
  const std::string_view message = what();
  const size_t placeSize = leadingPlaceSize(message);
  return std::string(
      message.substr(std::min(message.size(), causeStart_ != 0 || placeSize == 0 ? causeStart_ : placeSize + 2)));
}

}  // namespace mapfold
