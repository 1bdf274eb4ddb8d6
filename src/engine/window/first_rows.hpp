#pragma once

#include <algorithm>
#include <optional>

#include "engine/shuffle/shuffle_writer.hpp"
#include "engine/stages/key_map.hpp"

namespace mapfold {

/// Holds one worker's first few entries of each partition, so that the others never reach the shuffle. Where partitions
/// are too many for that to pay, it passes all entries on.
class FirstRows {
 public:
  /// With a count of zero, all are wanted.
  FirstRows(ShuffleWriter& writer, uint64_t count, size_t budget) : writer_(writer), count_(count), budget_(budget) {}

  bool takesAll() const { return count_ == 0; }
  /// Finds the partition of each row, for the next two, unless it takes all. `groupOf(row)` is its key.
  template <class GroupOf>
  void locate(Batch::Rows rows, const GroupOf& groupOf) {
    if (!partitions_) partitions_.emplace();
    partitions_->locate(rows, groupOf, heaps_.data());
    offered_ += rows.size();
  }
  /// Whether an entry whose detail starts with `key`, which no other does, may be among the first.
  bool wants(size_t row, std::string_view key) const {
    const Heap& heap = *heaps_[row];
    if (heap.size < count_) return true;
    const Lead lead = leadOf(key);
    return lead != heap.lastLead ? lead < heap.lastLead : key < heap.details[0].bytes;
  }
  void add(size_t row, std::string_view group, std::string_view detail) {
    if (takesAll()) return writer_.append(group, 0, detail);
    if (wants(row, detail)) hold(*heaps_[row], detail);
  }
  /// Call it after the rows that were located.
  void settle() {
    if (!partitions_) return;
    const size_t count = partitions_->size();
    const bool areAllNew = count > kEnoughToTell && offered_ < count + count / 64;
    if (areAllNew || partitions_->bytes() > budget_) flush();
  }

  void flush() {
    if (!partitions_) return;
    uint64_t kept = 0;
    partitions_->forEach([&](std::string_view group, const Heap& heap) {
      for (const Detail& detail : std::span(heap.details, heap.size)) writer_.append(group, 0, detail.bytes);
      kept += heap.size;
    });
    if (2 * kept > std::exchange(offered_, 0)) count_ = 0;
    partitions_.reset();
  }

 private:
  static constexpr size_t kEnoughToTell = 64 << 10;

  /// A detail's first 16 bytes as numbers in their order. They settle most comparisons.
  using Lead = std::pair<uint64_t, uint64_t>;

  struct Detail {
    std::string_view bytes;
    std::span<char> room;
  };
  /// It has its last entry in front.
  struct Heap {
    Lead lastLead;
    Detail* details;
    size_t size;
  };

  static Lead leadOf(std::string_view bytes) {
    std::array<char, 16> padded{};
    bytes.copy(padded.data(), padded.size());
    return {__builtin_bswap64(loadBytes<uint64_t>(&padded[0])), __builtin_bswap64(loadBytes<uint64_t>(&padded[8]))};
  }

  void hold(Heap& heap, std::string_view bytes) {
    Arena& arena = partitions_->arena();
    if (heap.size == count_) {
      std::ranges::pop_heap(heap.details, heap.details + heap.size, {}, &Detail::bytes);
    } else {
      if ((heap.size & (heap.size - 1)) == 0) {
        Detail* const larger = arena.allocateArray<Detail>(std::clamp<size_t>(2 * heap.size, 1, count_)).data();
        std::copy_n(std::exchange(heap.details, larger), heap.size, larger);
      }
      heap.details[heap.size++] = {};
    }
    Detail& detail = heap.details[heap.size - 1];
    // What takes its place later may be a little longer.
    if (detail.room.size() < bytes.size()) detail.room = arena.allocateArray<char>(bytes.size() + bytes.size() / 4);
    detail.bytes = {detail.room.data(), bytes.copy(detail.room.data(), bytes.size())};
    std::ranges::push_heap(heap.details, heap.details + heap.size, {}, &Detail::bytes);
    heap.lastLead = leadOf(heap.details[0].bytes);
  }

  ShuffleWriter& writer_;
  uint64_t count_;
  size_t budget_;
  std::optional<KeyMap<Heap>> partitions_;
  std::array<Heap*, Batch::kMostRows> heaps_{};
  uint64_t offered_ = 0;
};

}  // namespace mapfold
