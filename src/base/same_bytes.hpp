#pragma once

#include <string_view>

#include "base/bytes.hpp"

namespace mapfold {

/// For keys and names, which are mostly too short to repay a call. No branch depends on the bytes of those, since
/// whether two are equal is hard to predict.
[[gnu::always_inline]] inline bool sameBytes(std::string_view left, std::string_view right) {
  const size_t size = left.size();
  if (size != right.size() || size > 64) return left == right;
  uint64_t differing = 0;
  if (size < 8) {
    for (size_t at = 0; at < size; ++at) differing |= static_cast<uint8_t>(left[at] ^ right[at]);
    return differing == 0;
  }
  const auto differ = [&](size_t at) { return loadBytes<uint64_t>(&left[at]) ^ loadBytes<uint64_t>(&right[at]); };
  for (size_t at = 0; at + 8 < size; at += 8) differing |= differ(at);
  return (differing | differ(size - 8)) == 0;
}

}  // namespace mapfold
