#pragma once

#include <filesystem>

#include "mapfold/plugin_loader.hpp"

namespace mapfold {

/// The shared object of a C++ file, from the cache or newly compiled into it.
std::filesystem::path compileCached(const std::filesystem::path& source, const PluginOptions& options);

}  // namespace mapfold
