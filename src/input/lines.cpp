#include "input/lines.hpp"

namespace mapfold {
namespace {

/// `Lane` is a vector of bytes.
template <class Lane>
[[gnu::always_inline]] inline uint64_t countWith(std::string_view text) {
  constexpr size_t kStep = 4 * sizeof(Lane);
  constexpr size_t kRound = 63 * kStep;  // what a lane's bytes can count
  uint64_t count = 0;
  size_t at = 0;
  Lane returns{};
  while (text.size() - at >= kStep) {
    Lane feeds{};
    for (const size_t end = at + std::min(kRound, (text.size() - at) / kStep * kStep); at < end; at += kStep) {
      for (size_t offset = 0; offset < kStep; offset += sizeof(Lane)) {
        Lane lane;
        std::memcpy(&lane, text.data() + at + offset, sizeof lane);
        feeds -= reinterpret_cast<Lane>(lane == '\n');
        returns |= reinterpret_cast<Lane>(lane == '\r');
      }
    }
    for (size_t i = 0; i < sizeof(Lane); ++i) count += feeds[i];
  }
  count += static_cast<uint64_t>(std::count(text.begin() + at, text.end(), '\n'));
  for (size_t i = 0; i < sizeof(Lane); ++i) at = returns[i] != 0 ? 0 : at;
  for (at = text.find('\r', at); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    if (at + 1 == text.size() || text[at + 1] != '\n') ++count;
  }
  return count;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] uint64_t countWithAvx2(std::string_view text) {
  using WideLane = uint8_t __attribute__((vector_size(32)));
  return countWith<WideLane>(text);
}
#endif

}  // namespace

uint64_t countLineEnds(std::string_view text) {
#ifdef __x86_64__
  if (text.size() >= 1024 && __builtin_cpu_supports("avx2")) return countWithAvx2(text);
#endif
  return countWith<Block::Lane>(text);
}

}  // namespace mapfold
