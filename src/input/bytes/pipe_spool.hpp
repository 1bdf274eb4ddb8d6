#pragma once

#include <atomic>
#include <exception>
#include <filesystem>
#include <mutex>

#include "input/bytes/steady_file.hpp"

namespace mapfold {

/// Lets a pipe be read several times, also side by side: what one reader takes from it, the others find in a temporary
/// file.
class PipeSpool {
 public:
  PipeSpool(std::filesystem::path pipe, std::filesystem::path tempDir)
      : path_(std::move(pipe)), tempDir_(std::move(tempDir)) {}

  /// From the start. It must not outlive the spool. `whileWaiting` is as for `FileStream`.
  std::unique_ptr<ByteStream> stream(std::function<void()> whileWaiting);
  /// The next stream is the last, so no more has to be kept.
  void stopKeeping() { keeps_ = false; }

 private:
  class Stream;

  size_t readAt(uint64_t offset, char* to, size_t size, const std::function<void()>& whileWaiting);

  const std::filesystem::path path_;
  const std::filesystem::path tempDir_;
  std::atomic<bool> keeps_ = true;
  std::mutex mutex_;
  std::shared_ptr<const SteadyFile> pipe_;
  File kept_;
  uint64_t size_ = 0;
  bool ended_ = false;
  /// Bytes were lost, so no reader may go on.
  std::exception_ptr failure_;
};

}  // namespace mapfold
