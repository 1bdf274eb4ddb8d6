#pragma once

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/shuffle/shuffle_writer.hpp"

namespace mapfold {

/// Holds one worker's first few entries of each partition, so that the others never reach the shuffle. Where partitions
/// are too many for that to pay, it passes all entries on.
class FirstRows {
 public:
  /// With a count of zero, all are wanted.
  FirstRows(ShuffleWriter& writer, uint64_t count, size_t budget) : writer_(writer), count_(count), budget_(budget) {}

  bool takesAll() const { return count_ == 0; }
  /// Whether an entry whose detail starts with `key` may be among the first.
  bool wants(std::string_view group, std::string_view key) {
    ++offered_;
    const auto found = partitions_.find(group);
    return found == partitions_.end() || found->second.size() < count_ || key < found->second.front();
  }

  void add(std::string_view group, std::string_view detail) {
    takesAll() ? writer_.append(group, 0, detail) : hold(group, detail);
  }

  void flush() {
    uint64_t kept = 0;
    for (const auto& [group, details] : partitions_) {
      for (const std::string& detail : details) writer_.append(group, 0, detail);
      kept += details.size();
    }
    if (2 * kept > std::exchange(offered_, 0)) count_ = 0;
    partitions_.clear();
    bytes_ = 0;
  }

 private:
  static constexpr size_t kOverhead = 64;

  struct Hash {
    using is_transparent = void;
    size_t operator()(std::string_view bytes) const { return std::hash<std::string_view>()(bytes); }
  };

  void hold(std::string_view group, std::string_view detail) {
    auto found = partitions_.find(group);
    if (found == partitions_.end()) {
      found = partitions_.try_emplace(std::string(group)).first;
      bytes_ += group.size() + 2 * kOverhead;
    }
    std::vector<std::string>& heap = found->second;
    if (heap.size() == count_ && detail > heap.front()) return;
    if (heap.size() == count_) {
      std::ranges::pop_heap(heap);
    } else {
      bytes_ += kOverhead + heap.emplace_back().capacity();
    }
    bytes_ -= heap.back().capacity();
    bytes_ += heap.back().assign(detail).capacity();
    std::ranges::push_heap(heap);
    if (bytes_ > budget_) flush();
  }

  ShuffleWriter& writer_;
  uint64_t count_;
  size_t budget_;
  /// Each has its last entry in front.
  std::unordered_map<std::string, std::vector<std::string>, Hash, std::equal_to<>> partitions_;
  size_t bytes_ = 0;
  uint64_t offered_ = 0;
};

}  // namespace mapfold
