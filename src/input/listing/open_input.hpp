#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "input/bytes/steady_file.hpp"
#include "input/listing/archive.hpp"

namespace mapfold {

/// A file's content as plain bytes: decompressed and, unless it is BSON, in UTF-8 with no byte-order mark.
struct OpenedInput {
  /// For a look at a file that is not read otherwise. It may give a few bytes more.
  std::string readStart(size_t most) const;

  Compression compression = Compression::None;
  /// Null when the content lies in `file` as it is, from `start` to `end`, so that workers can read in parallel.
  std::unique_ptr<ByteStream> stream{};
  std::shared_ptr<const SteadyFile> file{};
  uint64_t start = 0;
  uint64_t end = 0;
};

class InputOpener {
 public:
  struct Settings {
    std::string encoding{};
    /// The job's limit, of which decoders take a share.
    uint64_t memory = 0;
    /// Runs now and then while a pipe is silent, and may throw.
    std::function<void()> whileWaiting{};
    /// Grows as streams read their files.
    std::atomic<uint64_t>* bytesRead = nullptr;
  };

  InputOpener() : InputOpener(Settings{}) {}
  explicit InputOpener(Settings settings) : settings_(std::move(settings)), members_(settings_.memory) {}

  /// Opens the first of `files`; the others will be asked for next. Threads may call it at the same time, but a
  /// member of an archive must have been read before the next member is opened.
  OpenedInput open(std::span<const InputFile> files);
  OpenedInput open(const InputFile& file) { return open({&file, 1}); }

 private:
  Settings settings_;
  MemberReader members_;
};

}  // namespace mapfold
