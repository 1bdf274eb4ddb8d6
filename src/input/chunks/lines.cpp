#include "input/chunks/lines.hpp"

#include "base/vectors.hpp"

namespace mapfold {
namespace {

/// Counts LFs, or else each CR that no LF follows, for which it reads one byte more. `size` is a multiple of four
/// lanes. It sums in the bytes of a vector, as not every processor can count the bits of a mask quickly.
template <class Lane, bool kReturns>
[[gnu::always_inline]] inline uint64_t countInLanes(const char* text, size_t size, bool& hasReturns) {
  constexpr size_t kStep = 4 * sizeof(Lane);
  constexpr size_t kRound = 63 * kStep;  // what a lane's bytes can count
  uint64_t count = 0;
  Lane returns{};
  for (size_t at = 0; at < size;) {
    Lane sums{};
    for (const size_t end = std::min(at + kRound, size); at < end; at += kStep) {
      for (size_t offset = 0; offset < kStep; offset += sizeof(Lane)) {
        Lane lane;
        Lane next;
        std::memcpy(&lane, text + at + offset, sizeof lane);
        std::memcpy(&next, text + at + offset + (kReturns ? 1 : 0), sizeof next);
        sums -= reinterpret_cast<Lane>(kReturns ? (lane == '\r') & (next != '\n') : lane == '\n');
        returns |= reinterpret_cast<Lane>(lane == '\r');
      }
    }
    for (size_t i = 0; i < sizeof(Lane); ++i) count += sums[i];
  }
  for (size_t i = 0; i < sizeof(Lane); ++i) hasReturns |= returns[i] != 0;
  return count;
}

}  // namespace

void LineCounter::moveTo(std::string_view text, size_t offset) {
  uint64_t count = before_[0];
  if (offset < start_) {
    count -= countLineEnds(text.substr(offset, start_ - offset), set_);
  } else {
    // A CR LF across the stretch's end has not been counted yet.
    const size_t counted = start_ + size_ / 64 * 64;
    count = before_[size_ / 64] + countLineEnds(text.substr(counted, offset - counted), set_);
  }
  start_ = offset;
  text = text.substr(offset, 64 * kBlocks + 1);
  size_ = std::min(text.size(), 64 * kBlocks);
  before_[0] = count;
  withVectors(set_, [this, text]<class Vectors>(Vectors) MAPFOLD_INLINE {
    using Lane = typename Vectors::Lane;
    Lane returns{};
    const auto mark = [&](const auto& endsAt) MAPFOLD_INLINE {
      uint64_t sum = before_[0];
      for (size_t block = 0, blocks = (size_ + 63) / 64; block < blocks; ++block)
        before_[block + 1] = sum +=
            static_cast<uint64_t>(std::popcount(ends_[block] = endsAt(text.data() + 64 * block)));
    };
    mark([&](const char* block) MAPFOLD_INLINE {
      for (size_t at = 0; at < 64; at += sizeof(Lane)) {
        Lane lane;
        std::memcpy(&lane, block + at, sizeof lane);
        returns |= reinterpret_cast<Lane>(lane == '\r');
      }
      return Vectors::find(block, '\n');
    });
    bool hasReturns = false;
    for (size_t i = 0; i < sizeof(Lane); ++i) hasReturns |= returns[i] != 0;
    if (!hasReturns) return 0;
    mark([&](const char* block) MAPFOLD_INLINE {
      const uint64_t feeds = Vectors::find(block, '\n');
      const bool feedFollows = block + 64 < text.data() + text.size() && block[64] == '\n';
      return feeds | (Vectors::find(block, '\r') & ~(feeds >> 1 | uint64_t{feedFollows} << 63));
    });
    return 0;
  });
}

uint64_t countLineEnds(std::string_view text, InstructionSet set) {
  return withVectors(
      text.size() < 1024 ? InstructionSet::Portable : set, [text]<class Vectors>(Vectors) MAPFOLD_INLINE {
        using Lane = typename Vectors::Lane;
        const size_t size = text.empty() ? 0 : (text.size() - 1) / (4 * sizeof(Lane)) * (4 * sizeof(Lane));
        bool hasReturns = false;
        uint64_t count = countInLanes<Lane, false>(text.data(), size, hasReturns);
        if (hasReturns) count += countInLanes<Lane, true>(text.data(), size, hasReturns);
        for (size_t at = size; at < text.size(); ++at) {
          if (text[at] == '\n' || (text[at] == '\r' && !text.substr(at + 1).starts_with('\n'))) ++count;
        }
        return count;
      });
}

}  // namespace mapfold
