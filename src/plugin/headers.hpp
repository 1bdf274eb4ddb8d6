#pragma once

#include <span>
#include <string_view>

namespace mapfold {

struct HeaderFile {
  std::string_view name;
  std::string_view text;
};

/// The files of include/mapfold, so that a copy of the program can compile a plug-in anywhere. The build generates it.
std::span<const HeaderFile> publicHeaders();

}  // namespace mapfold
