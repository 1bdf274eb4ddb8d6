#include <cmath>
#include <cstdint>

/// Takes the place of the C library's in the command. JavaScript calls it for `%` past 32 bits, as in `time %
/// 86400000`, and before version 2.38 glibc takes a step for each bit of the quotient. Both ways here are exact.
extern "C" double fmod(double x, double y) noexcept {
  constexpr double kLimit = 0x1p63;
  if (std::abs(x) < kLimit && std::abs(y) < kLimit && y != 0) {
    const auto dividend = static_cast<int64_t>(x);
    const auto divisor = static_cast<int64_t>(y);
    if (static_cast<double>(dividend) == x && static_cast<double>(divisor) == y)
      return std::copysign(static_cast<double>(dividend % divisor), x);
  }
  return static_cast<double>(::fmodl(x, y));
}
