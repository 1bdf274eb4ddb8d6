#include "plugin/prune.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace mapfold {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::days kLongestUnused{30};
constexpr std::chrono::hours kGrace{1};
constexpr size_t kMostOfAKind = 64;

/// Patterns for the names that compile.cpp makes. The last is the workshop of a compilation that was killed.
std::array<std::string, 4> kindsOfEntries() {
  std::string digest;
  for (int i = 0; i < 16; ++i) digest += "[0-9a-f]";
  return {digest + '-' + digest + ".so", digest + ".inputs", "include-[0-9]*.*.*-*", ".mapfold-??????"};
}

}  // namespace

void markUsed(const fs::path& entry) { ::utimensat(AT_FDCWD, entry.c_str(), nullptr, 0); }

void pruneCache(const fs::path& cache) {
  const auto now = fs::file_time_type::clock::now();
  for (const std::string& kind : kindsOfEntries()) {
    std::vector<std::pair<fs::file_time_type, fs::path>> entries;
    std::error_code failure;
    for (fs::directory_iterator at(cache, failure); at != fs::directory_iterator(); at.increment(failure)) {
      if (::fnmatch(kind.c_str(), at->path().filename().c_str(), 0) != 0) continue;
      const fs::file_time_type used = at->last_write_time(failure);
      if (!failure) entries.emplace_back(used, at->path());
    }
    std::ranges::sort(entries, std::greater());
    for (size_t rank = 0; rank < entries.size(); ++rank) {
      const auto& [used, path] = entries[rank];
      if (now - used > (rank < kMostOfAKind ? kLongestUnused : kGrace)) fs::remove_all(path, failure);
    }
  }
}

}  // namespace mapfold
