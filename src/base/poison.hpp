#pragma once

#include <span>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
#endif

namespace mapfold {

/// Tells AddressSanitizer, in a build that has it, which parts of a larger allocation may be used.
inline void poison([[maybe_unused]] std::span<const char> bytes) {
  ASAN_POISON_MEMORY_REGION(bytes.data(), bytes.size());
}
inline void unpoison([[maybe_unused]] std::span<const char> bytes) {
  ASAN_UNPOISON_MEMORY_REGION(bytes.data(), bytes.size());
}

}  // namespace mapfold
