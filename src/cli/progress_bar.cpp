#include "cli/progress_bar.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <condition_variable>
#include <mutex>

#include "base/text.hpp"
#include "cli/console.hpp"

namespace mapfold::cli {
namespace {

std::string timeText(double seconds) {
  const auto whole = static_cast<int64_t>(std::ceil(seconds));
  if (whole < 60) return concat(whole, " s");
  return whole < 3600 ? concat(whole / 60, " min ", whole % 60, " s")
                      : concat(whole / 3600, " h ", whole / 60 % 60, " min");
}

}  // namespace

bool ProgressBar::suitsTheScreen() {
  struct stat output {};
  const bool piped = ::fstat(STDOUT_FILENO, &output) == 0 && (S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode));
  const char* kind = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) != 0 && !piped && (kind == nullptr || std::string_view(kind) != "dumb");
}

ProgressBar::ProgressBar(std::function<void(std::string_view)> show)
    : painter_([this, show = std::move(show)](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any alarm;
        for (std::chrono::milliseconds pause(1000);
             !alarm.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); });) {
          show(line());
          pause = std::chrono::milliseconds(100);
        }
        show("");
      }) {}

ProgressBar::~ProgressBar() = default;

void ProgressBar::update(const Progress& progress) {
  read_ = progress.bytesRead;
  total_ = progress.totalBytes;
  if (progress.totalParts != 0) percentGrouped_ = static_cast<int>(100 * progress.partsDone / progress.totalParts);
}

std::string ProgressBar::line() const {
  constexpr size_t kBarWidth = 20;
  const auto read = static_cast<double>(read_);
  const auto total = static_cast<double>(total_);
  if (read == 0) return "";
  const double rate = read / std::chrono::duration<double>(Clock::now() - start_).count();
  std::string text = concat(sizeText(read), "  ", sizeText(rate), "/s");
  if (total != 0 && read >= total) {
    const int percent = percentGrouped_;
    text = concat(sizeText(read), " read, finishing", percent >= 0 ? concat(": ", percent, '%') : "");
  } else if (total != 0) {
    text = concat(fitted(bar(read / total * kBarWidth), kBarWidth), "▏", static_cast<int>(100 * read / total), "%  ",
                  sizeText(read), " of ", sizeText(total), "  ", sizeText(rate), "/s  ",
                  timeText((total - read) / rate), " left");
  }
  // A line that wraps could not be erased.
  return fitted(text, std::min(displayWidth(text), Screen::of(STDERR_FILENO).columns - 1));
}

}  // namespace mapfold::cli
