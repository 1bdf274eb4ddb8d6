#include "engine/exec/control_groups.hpp"

#include <algorithm>
#include <fstream>

#include "base/text.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

/// "max" and -1 mean no limit.
void tighten(GroupLimits& limits, const fs::path& group) {
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    if (uint64_t bytes = 0; std::ifstream(group / name) >> bytes) limits.memory = std::min(limits.memory, bytes);
  }
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  if (quota == 0 && std::ifstream(group / "cpu.cfs_quota_us") >> quota)
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  if (quota > 0 && period > 0)
    limits.cores = std::min(limits.cores, static_cast<uint64_t>((quota + period - 1) / period));
}

}  // namespace

GroupLimits readGroupLimits(std::string_view memberships, const fs::path& root) {
  GroupLimits limits;
  for (const std::string_view line : split(memberships, '\n')) {
    // number:controllers:path, with no controllers in version 2. The path may have colons too.
    const auto parts = split(line, ':');
    if (parts.size() < 3) continue;
    const auto controllers = split(parts[1], ',');
    if (!parts[1].empty() && std::ranges::count(controllers, "memory") + std::ranges::count(controllers, "cpu") == 0)
      continue;
    for (fs::path group = line.substr(parts[0].size() + parts[1].size() + 2);; group = group.parent_path()) {
      tighten(limits, root / parts[1] / group.relative_path());
      if (!group.has_relative_path()) break;
    }
  }
  return limits;
}

}  // namespace mapfold
