#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mapfold {

/// The bad lines that `ReadOptions::skipBad` passed over.
struct Skipped {
  static constexpr size_t kShown = 5;

  uint64_t count = 0;
  /// "file:line: cause" of the first `kShown`.
  std::vector<std::string> first{};
};

}  // namespace mapfold
