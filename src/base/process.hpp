#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace mapfold {

/// A program to start. No shell reads the arguments.
struct Launch {
  /// The first is the program. Without a slash, it is looked up on this process's PATH.
  std::vector<std::string> arguments;
  /// Set on top of this process's environment.
  std::map<std::string, std::string> variables{};
  /// Empty: the working folder.
  std::filesystem::path folder{};
};

struct ExitStatus {
  int code = 0;
  int signal = 0;

  bool succeeded() const { return code == 0 && signal == 0; }
  /// "exited with status 3" or "was ended by signal 9 (Killed)".
  std::string toString() const;
};

/// A child with pipes for its three streams, default signal handling and a process group of its own, which ends with
/// this object. Its output is read whenever a call has to wait, so full pipes cannot deadlock.
class Process {
 public:
  /// They run inside `write` and `finish`, and may throw.
  struct Handlers {
    std::function<void(std::string_view bytes)> output;
    std::function<void(std::string_view bytes)> errors;
    /// Runs at least ten times a second. The place to check for cancelling.
    std::function<void()> whileWaiting{};
  };

  /// Throws if the program cannot be started.
  Process(const Launch& launch, Handlers handlers);
  Process(const Process&) = delete;
  ~Process();

  /// False if the child has closed its input or failed. No SIGPIPE is raised.
  bool write(std::string_view bytes);
  /// Closes the child's input, reads its output to the end, and waits for it.
  ExitStatus finish();

 private:
  /// Waits a short while for a pipe, and serves those that are ready. False if none was.
  bool pump(std::string_view& pending, int timeoutMillis);
  bool hasExited();
  bool hasFailed() { return hasExited() && !status_->succeeded(); }

  Handlers handlers_;
  File input_;
  File output_;
  File errors_;
  std::vector<char> block_;
  pid_t id_ = 0;
  std::optional<ExitStatus> status_;
};

struct Finished {
  ExitStatus status;
  std::string output;
  std::string errors;
};

/// Runs a program to its end, with no input. `whileWaiting` is as in `Process::Handlers`.
Finished runToEnd(const Launch& launch, std::function<void()> whileWaiting = {});

}  // namespace mapfold
