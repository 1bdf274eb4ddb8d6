#pragma once

#include <vector>

#include "base/arena.hpp"
#include "base/pages.hpp"

namespace mapfold {

/// For what is only added to. Once there is much of it, it goes into huge pages, which take far fewer faults.
class PagedArena final : private Arena {
 public:
  using Arena::copy;
  using Arena::usedBytes;
  /// Do not reset it.
  Arena& arena() { return *this; }

 private:
  std::span<char> newBlock(size_t size) override {
    if (usedBytes() < Pages::kHugePage) return Arena::newBlock(size);
    return pages_.emplace_back(std::max(size, Pages::kHugePage)).as<char>();
  }

  std::vector<Pages> pages_;
};

}  // namespace mapfold
