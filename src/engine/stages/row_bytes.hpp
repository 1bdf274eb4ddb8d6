#pragma once

#include <array>

#include "base/bytes.hpp"
#include "value/batch.hpp"

namespace mapfold {

/// Some bytes for each row of a batch, which are written a column at a time: then no store waits for the size of the
/// one before it. Fill it under `computeThenUse`, since it throws if one of several rows is large. They might all share
/// one huge value.
class RowBytes {
 public:
  /// Leaves each with `gap` bytes, which are not set.
  void start(Batch::Rows rows, size_t gap = 0) {
    isSingle_ = rows.size() == 1;
    if (large_ != nullptr) buffers_[rows[0]].swap(*std::exchange(large_, &buffers_[rows[0]]));
    for (const size_t row : rows) {
      buffers_[row].clear();
      buffers_[row].endAt(buffers_[row].room(gap) + gap);
    }
  }
  /// Calls `write(Buffer&, row)`.
  template <class Write>
  [[gnu::always_inline]] void addToEach(Batch::Rows rows, const Write& write) {
    for (const size_t row : rows) {
      write(buffers_[row], row);
      if (buffers_[row].size() > kLarge) [[unlikely]]
        noteLarge(buffers_[row]);
    }
  }
  Buffer& operator[](size_t row) { return buffers_[row]; }

 private:
  static constexpr size_t kLarge = 32 << 10;
  struct NeedsRowsSingly {};

  void noteLarge(Buffer& buffer) {
    if (large_ != nullptr && large_ != &buffer) *large_ = Buffer();
    large_ = &buffer;
    if (!isSingle_) throw NeedsRowsSingly();
  }

  std::array<Buffer, Batch::kMostRows> buffers_;
  bool isSingle_ = false;
  /// Only one keeps much memory.
  Buffer* large_ = nullptr;
};

}  // namespace mapfold
