#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "base/file.hpp"
#include "input/files.hpp"

namespace mapfold {

class ByteStream {
 public:
  virtual ~ByteStream() = default;
  /// Waits for at least one byte. Zero at the end.
  virtual size_t read(char* to, size_t size) = 0;
};

/// A file's content as plain bytes: decompressed and, unless it is BSON, in UTF-8 with no byte-order mark.
struct OpenedInput {
  File file;
  Compression compression = Compression::None;
  /// Null when the content lies in the file as it is, from `start` to `end`, so that workers can read in parallel.
  std::unique_ptr<ByteStream> stream;
  uint64_t start = 0;
  uint64_t end = 0;
};

/// `whileWaiting` runs now and then while a pipe is silent, and may throw. `bytesRead` grows as `stream` reads the
/// file.
std::unique_ptr<OpenedInput> openInput(const InputFile& input, const std::string& encoding,
                                       std::function<void()> whileWaiting, std::atomic<uint64_t>& bytesRead);

/// Throws a usage error for an encoding that iconv does not know.
void checkEncoding(const std::string& encoding);

}  // namespace mapfold
