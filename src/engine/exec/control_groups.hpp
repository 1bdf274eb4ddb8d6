#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace mapfold {

struct GroupLimits {
  uint64_t memory = UINT64_MAX;
  uint64_t cores = UINT64_MAX;
};

/// The tightest limits of a process's control groups, of version 1 or 2, and of all above them. `memberships` is the
/// text of /proc/self/cgroup, and `root` is where the groups are mounted.
GroupLimits readGroupLimits(std::string_view memberships, const std::filesystem::path& root);

}  // namespace mapfold
