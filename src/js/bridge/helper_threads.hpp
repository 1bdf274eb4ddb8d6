#pragma once

#include <thread>
#include <vector>

namespace mapfold::js {

/// The threads on which SpiderMonkey compiles and collects. Its own would stay until the process ends, and a forked
/// child would wait for them at exit. These run while this lives, and only one may live at a time.
class HelperThreads {
 public:
  /// Call it once, between the library's start and its first context.
  static void install();

  HelperThreads();
  HelperThreads(const HelperThreads&) = delete;
  /// Finishes the tasks that are waiting.
  ~HelperThreads() = default;

 private:
  std::vector<std::jthread> threads_;
};

}  // namespace mapfold::js
