#include "engine/exec/control_groups.hpp"

#include <algorithm>
#include <fstream>

#include "base/text.hpp"

namespace mapfold {
namespace {

/// "max" and -1 mean no limit.
void tightenMemory(GroupLimits& limits, const std::string& file) {
  if (uint64_t bytes = 0; std::ifstream(file) >> bytes) limits.memory = std::min(limits.memory, bytes);
}

/// The first file has the quota, and the period too unless there is a second.
void tightenCores(GroupLimits& limits, const std::string& file, const std::string& periodFile = "") {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream(file) >> quota >> period;
  if (quota > 0 && !periodFile.empty()) std::ifstream(periodFile) >> period;
  if (quota > 0 && period > 0)
    limits.cores = std::min(limits.cores, static_cast<uint64_t>((quota + period - 1) / period));
}

void tighten(GroupLimits& limits, std::string_view controller, const std::string& group) {
  if (controller == "memory") tightenMemory(limits, group + "/memory.limit_in_bytes");
  if (controller == "cpu") tightenCores(limits, group + "/cpu.cfs_quota_us", group + "/cpu.cfs_period_us");
  if (!controller.empty()) return;
  tightenMemory(limits, group + "/memory.max");
  tightenMemory(limits, group + "/memory.high");
  tightenCores(limits, group + "/cpu.max");
}

}  // namespace

GroupLimits readGroupLimits(std::string_view memberships, const std::filesystem::path& root) {
  GroupLimits limits;
  for (const std::string_view line : split(memberships, '\n')) {
    // number:controllers:path, with no controllers in version 2. The path may have colons too.
    const auto parts = split(line, ':');
    if (parts.size() < 3) continue;
    std::string_view group = line.substr(parts[0].size() + parts[1].size() + 2);
    if (group == "/") group = "";
    for (;; group = group.substr(0, group.rfind('/'))) {
      for (const std::string_view controller : split(parts[1], ','))
        tighten(limits, controller, concat(root.native(), '/', parts[1], group));
      if (!group.starts_with('/')) break;
    }
  }
  return limits;
}

}  // namespace mapfold
