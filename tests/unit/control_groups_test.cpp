#include "engine/exec/control_groups.hpp"

#include <doctest/doctest.h>

#include <fstream>

#include "base/scratch_folder.hpp"

using namespace mapfold;
namespace fs = std::filesystem;

TEST_CASE("the limits of control groups") {
  const ScratchFolder root(fs::temp_directory_path());
  const auto write = [&](const fs::path& path, const char* text) {
    fs::create_directories((root.path() / path).parent_path());
    std::ofstream(root.path() / path) << text;
  };
  SUBCASE("version 2, with colons in the path and a limit above") {
    write("pods/memory.max", "9000\n");
    write("pods/cpu.max", "max 100000\n");
    write("pods/a:cri-containerd:b/memory.max", "max\n");
    write("pods/a:cri-containerd:b/cpu.max", "250000 100000\n");
    const char* memberships = "0::/pods/a:cri-containerd:b\n";
    CHECK(readGroupLimits(memberships, root.path()).memory == 9000);
    CHECK(readGroupLimits(memberships, root.path()).cores == 3);
    write("pods/a:cri-containerd:b/memory.high", "7000\n");
    CHECK(readGroupLimits(memberships, root.path()).memory == 7000);
  }
  SUBCASE("version 1") {
    write("memory/memory.limit_in_bytes", "5000\n");
    write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write("cpu,cpuacct/a:b/cpu.cfs_quota_us", "200000\n");
    write("cpu,cpuacct/a:b/cpu.cfs_period_us", "100000\n");
    const GroupLimits limits = readGroupLimits("5:memory:/a:b\n3:cpu,cpuacct:/a:b\n1:name=systemd:/x\n", root.path());
    CHECK(limits.memory == 5000);
    CHECK(limits.cores == 2);
  }
}
