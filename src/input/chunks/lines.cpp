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

uint64_t countPaddedLineEnds(std::string_view text, InstructionSet set) {
  static constexpr uint64_t kHasReturns = UINT64_MAX;
  const uint64_t feeds = withVectors(set, [text]<class Vectors>(Vectors) MAPFOLD_INLINE {
    uint64_t count = 0;
    uint64_t returns = 0;
    for (size_t at = 0; at < text.size(); at += 64) {
      const uint64_t within = UINT64_MAX >> (64 - std::min<size_t>(text.size() - at, 64));
      count += static_cast<uint64_t>(std::popcount(Vectors::find(text.data() + at, '\n') & within));
      returns |= Vectors::find(text.data() + at, '\r') & within;
    }
    return returns != 0 ? kHasReturns : count;
  });
  return feeds != kHasReturns ? feeds : countLineEnds(text, set);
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
