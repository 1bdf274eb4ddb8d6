#include "cli/console.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "base/file.hpp"
#include "base/text.hpp"

namespace mapfold::cli {
namespace {

bool writeAll(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(descriptor, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {  // the parent left the pipe non-blocking
      pollfd wanted{descriptor, POLLOUT, 0};
      ::poll(&wanted, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace

void writeOut(std::string_view text) {
  if (writeAll(STDOUT_FILENO, text)) return;
  if (errno == EPIPE) throw ClosedPipe();
  throw systemError("write standard output");
}

void writeError(std::string_view lines) {
  if (lines.ends_with('\n')) lines.remove_suffix(1);
  std::string text;
  for (const std::string_view line : split(lines, '\n')) text += printable(line) + '\n';
  writeAll(STDERR_FILENO, text);
}

}  // namespace mapfold::cli
