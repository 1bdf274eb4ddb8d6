#pragma once

#include <cstdint>

namespace mapfold {

/// The last step of SplitMix64. Samples and `hash(X)` promise the same answers in every version, so it must not change.
constexpr uint64_t mixedBits(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

}  // namespace mapfold
