#pragma once

#include <algorithm>
#include <vector>

#include "value/short_key.hpp"

namespace mapfold {

/// The states of the short keys that were met last, one step from the key's words. Most jobs have few keys, and then
/// this is all of a look-up. Where it mostly misses, it rests.
class StateMemo {
 public:
  bool isActive() const { return restingBatches_ == 0; }

  /// Null if it is not known.
  [[gnu::always_inline]] void* find(const ShortKey& key) const {
    const Line& line = lines_[placeOf(key.first, key.second)];
    return ((line.first ^ key.first) | (line.second ^ key.second)) == 0 ? line.state : nullptr;
  }
  /// `words` are those of a `ShortKey`.
  void keep(const char* words, void* state) {
    const Line line{loadBytes<uint64_t>(words), loadBytes<uint64_t>(words + 8), state};
    const size_t place = placeOf(line.first, line.second);
    if (lines_[place].state == nullptr) used_.push_back(static_cast<uint16_t>(place));
    lines_[place] = line;
  }
  /// When states have moved.
  void clear() {
    for (const size_t place : used_) lines_[place] = {};
    used_.clear();
  }

  void endBatch(size_t keys, size_t misses) {
    constexpr size_t kWindow = 16 << 10;
    constexpr size_t kRest = 8 << 10;
    if (!isActive()) return void(--restingBatches_);
    keys_ += keys;
    misses_ += misses;
    if (keys_ < kWindow) return;
    if (misses_ * 6 > keys_) restingBatches_ = kRest;
    keys_ = misses_ = 0;
  }

 private:
  static constexpr int kBits = 12;

  struct Line {
    uint64_t first = 0;
    uint64_t second = 0;
    void* state = nullptr;
  };

  /// Keys that collide only miss, so the hash need not be secret.
  static size_t placeOf(uint64_t first, uint64_t second) {
    return (first + second * 0xbf58476d1ce4e5b9) * 0x9e3779b97f4a7c15 >> (64 - kBits);
  }

  std::vector<Line> lines_ = std::vector<Line>(size_t{1} << kBits);
  std::vector<uint16_t> used_;
  size_t keys_ = 0;
  size_t misses_ = 0;
  size_t restingBatches_ = 0;
};

}  // namespace mapfold
