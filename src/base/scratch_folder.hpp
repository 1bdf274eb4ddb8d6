#pragma once

#include <cstdlib>
#include <filesystem>

#include "base/file.hpp"

namespace mapfold {

/// A private, hidden folder that goes, with all it holds, when this object does.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent) {
    std::string name = std::filesystem::absolute(parent) / ".mapfold-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw systemError("create a folder in " + parent.string());
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace mapfold
