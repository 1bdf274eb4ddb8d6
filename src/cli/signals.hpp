#pragma once

#include <stop_token>
#include <thread>

namespace mapfold::cli {

/// Turns Ctrl-C, SIGTERM and SIGHUP into a stop request, so that a job can remove its unfinished files and end its
/// children. The process then dies of that signal, as a shell expects: on destruction, or after five seconds at most.
class SignalWatch {
 public:
  SignalWatch();
  SignalWatch(const SignalWatch&) = delete;
  ~SignalWatch();

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::thread watcher_;
};

/// While it lasts, a signal that `SignalWatch` has caught breaks off this thread's system call, such as a write that
/// nobody reads.
class BreakableCall {
 public:
  BreakableCall();
  BreakableCall(const BreakableCall&) = delete;
  ~BreakableCall();

  static bool signalled();
};

}  // namespace mapfold::cli
