#pragma once

#include <cstddef>

namespace mapfold {

inline constexpr size_t kMaxDocumentBytes = size_t{256} << 20;
inline constexpr int kMaxNesting = 500;

}  // namespace mapfold
