#include "engine/exec/value_list.hpp"

namespace mapfold {
namespace {

/// About how much of the files is in the process at one time.
constexpr size_t kWindowBytes = 2 << 20;
constexpr size_t kFirstBytes = 1 << 20;
constexpr size_t kPageMultiple = 64 << 10;

}  // namespace

void ValueList::clear() {
  count_ = 0;
  if (!spilled()) return reset();
  forgetBlocks();
  slots_ = memorySlots_.as<Value>();
  mappedSlots_ = Pages();
  mappedContent_.clear();
  slotFile_ = File();
  contentFile_ = File();
  unusedContent_ = {};
  contentFileBytes_ = 0;
}

void ValueList::grow() {
  const size_t count = std::max<size_t>(2 * slots_.size(), 16);
  if (!slotFile_.isOpen() && count * sizeof(Value) <= budget_ / 2) {
    // Pages take no room until they are touched, so there may be many more than are needed now.
    Pages larger(std::min(budget_ / 2, std::max(kFirstBytes, 8 * count * sizeof(Value))));
    std::ranges::copy(slots_, larger.as<Value>().begin());
    memorySlots_ = std::move(larger);
    slots_ = memorySlots_.as<Value>();
    return;
  }
  const bool first = !slotFile_.isOpen();
  if (first) slotFile_ = File::temporary(runtime_.tempDir);
  mappedSlots_ = Pages(slotFile_, 0, count * sizeof(Value));
  if (first) std::ranges::copy(slots_, mappedSlots_.as<Value>().begin());
  slots_ = mappedSlots_.as<Value>();
}

std::span<char> ValueList::newBlock(size_t size) {
  if (!contentFile_.isOpen() && usedBytes() + size <= budget_ / 2) return Arena::newBlock(size);
  if (!contentFile_.isOpen()) contentFile_ = File::temporary(runtime_.tempDir);
  dropPages();
  // The arena gets one window at a time, so that filling drops pages too. Mappings double, so that they stay few.
  size = roundUpTo8(std::max(size, std::min(kWindowBytes, budget_)));
  if (unusedContent_.size() < size) {
    const size_t wanted = std::max<uint64_t>(size, std::min<uint64_t>(contentFileBytes_, uint64_t{1} << 30));
    const size_t mapped = (wanted + kPageMultiple - 1) / kPageMultiple * kPageMultiple;
    unusedContent_ = mappedContent_.emplace_back(contentFile_, contentFileBytes_, mapped).as<char>();
    contentFileBytes_ += mapped;
  }
  return std::exchange(unusedContent_, unusedContent_.subspan(size)).first(size);
}

Values ValueList::values() const {
  if (!spilled()) return Values(slots_.first(count_));
  const size_t bytesPerValue = sizeof(Value) + usedBytes() / std::max<size_t>(count_, 1);
  return {slots_.first(count_), *this, kWindowBytes / bytesPerValue + 1};
}

void ValueList::dropPages() const {
  if (!spilled()) return;
  runtime_.interrupt.check();
  mappedSlots_.drop();
  for (const Pages& pages : mappedContent_) pages.drop();
}

}  // namespace mapfold
