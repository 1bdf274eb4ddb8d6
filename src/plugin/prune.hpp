#pragma once

#include <filesystem>

namespace mapfold {

/// Notes that a file or folder of the plug-in cache is in use.
void markUsed(const std::filesystem::path& entry);

/// Removes what has not been used for 30 days, and the plug-ins beyond the 64 last used. It spares all that was used in
/// the last hour, which another job may be about to load, and files that are not the cache's own. It never fails.
void pruneCache(const std::filesystem::path& cache);

}  // namespace mapfold
