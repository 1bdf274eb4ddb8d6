#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>

namespace mapfold {

/// What `ulimit -v` and `ulimit -d` allow. They count pages that are reserved and never touched.
inline uint64_t mappableBytes() {
  rlimit all{RLIM_INFINITY, RLIM_INFINITY};
  rlimit data = all;
  ::getrlimit(RLIMIT_AS, &all);
  ::getrlimit(RLIMIT_DATA, &data);
  return std::min(all.rlim_cur, data.rlim_cur);
}

}  // namespace mapfold
