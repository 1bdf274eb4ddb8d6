#include "engine/shuffle/chain.hpp"

#include <algorithm>

namespace mapfold {

EntryBlock BlockPool::take(size_t size) {
  constexpr size_t kBlocksInSlab = 128;
  constexpr size_t kBlocksInFirstSlab = 16;  // a job with few keys touches no huge page
  used_ += static_cast<ptrdiff_t>(std::max(size, blockBytes_));
  if (size > blockBytes_) {
    auto own = std::make_unique_for_overwrite<char[]>(size);
    return {own.get(), own.get(), std::move(own)};
  }
  const std::lock_guard lock(mutex_);
  if (free_.empty()) {
    if (unused_.empty())
      unused_ = slabs_.emplace_back(blockBytes_ * (slabs_.empty() ? kBlocksInFirstSlab : kBlocksInSlab)).as<char>();
    free_.push_back(std::exchange(unused_, unused_.subspan(blockBytes_)).data());
  }
  char* const start = free_.back();
  free_.pop_back();
  return {start, start};
}

void BlockPool::give(EntryBlock block) {
  used_ -= static_cast<ptrdiff_t>(std::max(block.size(), blockBytes_));
  if (block.own != nullptr) return;
  const std::lock_guard lock(mutex_);
  free_.push_back(block.start);
}

void Chain::grow(size_t size, BlockPool& pool) {
  adopt(pool.take(size));
  next_ = blocks_.back().start;
  limit_ = next_ + std::max(size, pool.blockBytes());
}

void Chain::adopt(EntryBlock block) {
  close();
  blocks_.push_back(std::move(block));
}

void Chain::clear(BlockPool& pool) {
  for (EntryBlock& block : blocks()) pool.give(std::move(block));
  *this = {};
}

void destroyStates(const EntryKinds& kinds, Chain& chain) {
  if (kinds.hasStates()) forEachEntry(kinds, chain, [&](Entry& entry, size_t /*size*/) { kinds.destroy(entry); });
}

}  // namespace mapfold
