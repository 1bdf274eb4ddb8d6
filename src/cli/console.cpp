#include "cli/console.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <clocale>
#include <cmath>
#include <cwchar>
#include <mutex>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/signals.hpp"

namespace mapfold::cli {
namespace {

bool writeAll(int descriptor, std::string_view text) {
  const BreakableCall call;
  for (bool first = true; !text.empty(); first = false) {
    if (!first && BreakableCall::signalled()) {
      errno = EINTR;
      return false;
    }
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

struct StatusLine {
  std::mutex mutex;
  bool shown = false;
  /// The terminal's cursor stands after some output, which drawing would overwrite.
  bool lineOpen = false;

  void erase() {
    if (std::exchange(shown, false)) writeAll(STDERR_FILENO, "\r\x1b[K");
  }
};

StatusLine status;

/// JSON allows U+0080 to U+009F unescaped, but terminals act on them.
std::string withoutC1Controls(std::string_view text) {
  std::string safe;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool control = text[at] == '\xc2' && at + 1 < text.size() && static_cast<uint8_t>(text[at + 1]) < 0xa0;
    control ? safe += printable(text.substr(at++, 2)) : safe += text[at];
  }
  return safe;
}

/// Calls `visit(end, width)` for each character.
template <class Visit>
void forEachCharacter(std::string_view text, const Visit& visit) {
  // The user's locale may not be UTF-8, but the text is.
  static const locale_t kUtf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(kUtf8);
  std::mbstate_t state{};
  for (size_t at = 0; at < text.size();) {
    wchar_t character = 0;
    const size_t size = std::mbrtowc(&character, text.data() + at, text.size() - at, &state);
    const int width = size - 1 < 4 ? ::wcwidth(character) : -1;
    visit(at += size - 1 < 4 ? size : 1, static_cast<size_t>(width < 0 ? 1 : width));
  }
  ::uselocale(before);
}

}  // namespace

void writeOut(std::string_view text) {
  static const bool kTerminal = ::isatty(STDOUT_FILENO) != 0;
  std::unique_lock lock(status.mutex, std::defer_lock);
  if (kTerminal && !text.empty()) {
    lock.lock();
    status.erase();
    status.lineOpen = !text.ends_with('\n');
  }
  if (kTerminal ? writeAll(STDOUT_FILENO, withoutC1Controls(text)) : writeAll(STDOUT_FILENO, text)) return;
  if (errno == EPIPE) throw ClosedPipe();
  throw systemError("write standard output");
}

std::string printableLines(std::string_view lines) {
  std::string text;
  for (const std::string_view line : split(lines, '\n')) {
    for (const std::string_view part : split(line, '\t')) text += printable(part) + '\t';
    text.back() = '\n';
  }
  return text;
}

void writeError(std::string_view lines) {
  if (lines.ends_with('\n')) lines.remove_suffix(1);
  const std::string text = printableLines(lines);
  const std::lock_guard lock(status.mutex);
  status.erase();
  writeAll(STDERR_FILENO, text);
}

void showStatus(std::string_view line) {
  const std::lock_guard lock(status.mutex);
  if (line.empty()) return status.erase();
  if (!status.lineOpen) status.shown = writeAll(STDERR_FILENO, concat('\r', line, "\x1b[K"));
}

Screen Screen::of(int descriptor) {
  const auto variable = [](const char* name) {
    return std::string_view(std::getenv(name) != nullptr ? std::getenv(name) : "");
  };
  Screen screen{.terminal = ::isatty(descriptor) != 0};
  screen.colour = screen.terminal && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  if (winsize size{}; screen.terminal && ::ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col != 0) {
    screen.columns = size.ws_col;
    screen.rows = size.ws_row;
  }
  return screen;
}

std::string Screen::styled(std::string_view attribute, std::string_view text) const {
  return colour && !text.empty() ? concat("\x1b[", attribute, 'm', text, "\x1b[0m") : std::string(text);
}

size_t displayWidth(std::string_view text) {
  size_t total = 0;
  forEachCharacter(text, [&](size_t /*end*/, size_t width) { total += width; });
  return total;
}

std::string fitted(std::string_view text, size_t width, bool alignRight) {
  std::string kept(text);
  if (displayWidth(text) > width) {
    size_t used = 0;
    size_t size = 0;
    forEachCharacter(text, [&](size_t end, size_t each) { size = (used += each) < width ? end : size; });
    kept = concat(text.substr(0, size), width != 0 ? "…" : "");
  }
  const std::string padding(width - displayWidth(kept), ' ');
  return alignRight ? padding + kept : kept + padding;
}

std::string cutInMiddle(std::string_view text, size_t width) {
  const size_t whole = displayWidth(text);
  if (whole <= width || width == 0) return fitted(text, std::min(whole, width));
  const size_t headWidth = (width - 1) / 2;
  size_t used = 0;
  size_t headEnd = 0;
  size_t tailStart = 0;
  forEachCharacter(text, [&](size_t end, size_t each) {
    if (whole - used > width - 1 - headWidth) tailStart = end;
    if ((used += each) <= headWidth) headEnd = end;
  });
  return concat(text.substr(0, headEnd), "…", text.substr(tailStart));
}

std::string bar(double columns) {
  static constexpr std::array<std::string_view, 8> kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths = static_cast<size_t>(std::lround(columns * 8));
  std::string text;
  for (size_t i = 0; i < eighths / 8; ++i) text += "█";
  return text.append(kEighths[eighths % 8]);
}

}  // namespace mapfold::cli
