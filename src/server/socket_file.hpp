#pragma once

#include <filesystem>

namespace mapfold::server {

/// A place for a Unix socket, in a new folder that only this user can enter. Both go when this object does.
class SocketFile {
 public:
  SocketFile();
  SocketFile(const SocketFile&) = delete;
  ~SocketFile();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace mapfold::server
