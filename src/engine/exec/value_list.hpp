#pragma once

#include <vector>

#include "base/arena.hpp"
#include "base/pages.hpp"
#include "engine/exec/runtime.hpp"
#include "mapfold/reduce.hpp"

namespace mapfold {

/// Collects one key's values for a list reducer. Past its share of memory it goes on in mapped temporary files, where
/// values keep their addresses: a reducer is written the same way for ten values and for ten billion.
class ValueList final : private Arena, private Values::Backing {
 public:
  ValueList(const Runtime& runtime, size_t budget) : runtime_(runtime), budget_(budget) {}

  void clear();
  /// Empties the list, but keeps what lies in its arena.
  void startAnew() { count_ = 0; }
  /// Memory for the parts of values, until `clear`.
  Arena& arena() { return *this; }
  void add(Value value) {
    addEach(1, [value] { return value; });
  }
  /// Adds what `next` gives, so many times.
  template <class Next>
  [[gnu::flatten]] void addEach(size_t count, const Next& next) {
    while (count != 0) {
      if (count_ == slots_.size()) grow();
      const std::span<Value> room =
          slots_.subspan(count_, std::min({count, slots_.size() - count_, kSlotsPerDrop - count_ % kSlotsPerDrop}));
      for (Value& value : room) value = next();
      count -= room.size();
      if ((count_ += room.size()) % kSlotsPerDrop == 0) dropPages();
    }
  }
  Values values() const;
  void dropPages() const override;

 private:
  static constexpr size_t kSlotsPerDrop = 1 << 16;

  std::span<char> newBlock(size_t size) override;
  void grow();
  bool spilled() const { return slotFile_.isOpen() || contentFile_.isOpen(); }

  const Runtime& runtime_;
  size_t budget_;
  std::span<Value> slots_;
  size_t count_ = 0;
  Pages memorySlots_;
  File slotFile_;
  Pages mappedSlots_;
  File contentFile_;
  std::vector<Pages> mappedContent_;
  std::span<char> unusedContent_;
  uint64_t contentFileBytes_ = 0;
};

}  // namespace mapfold
