#include "js/bridge/helper_threads.hpp"

#include <jsapi.h>
// It needs the header above.
#include <js/HelperThreadAPI.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace mapfold::js {
namespace {

struct HelperTasks {
  static HelperTasks& all() {
    static HelperTasks& tasks = *new HelperTasks();  // as `lasting`
    return tasks;
  }

  void add(std::function<void()> task) {
    const std::lock_guard lock(mutex);
    waiting.push_back(std::move(task));
    added.notify_one();
  }

  /// Until the stop, and then until none is left.
  void run(const std::stop_token& stop) {
    for (std::unique_lock lock(mutex); added.wait(lock, stop, [this] { return !waiting.empty(); }); lock.lock()) {
      const std::function<void()> task = std::move(waiting.front());
      waiting.pop_front();
      lock.unlock();
      task();
    }
  }

  std::mutex mutex;
  std::condition_variable_any added;
  std::deque<std::function<void()>> waiting;
};

unsigned helperCount() { return std::clamp(std::thread::hardware_concurrency(), 2U, 8U); }

// Version 102 gives a reason, 115 nothing, and 128 the task, which is to be given back.
template <auto Run, class... Given>
void dispatch([[maybe_unused]] Given... given) {
  if constexpr (std::is_invocable_v<decltype(Run), Given...>) {
    HelperTasks::all().add([=] { Run(given...); });
  } else {
    HelperTasks::all().add(Run);
  }
}

}  // namespace

void HelperThreads::install() {
  constexpr size_t kUsableStack = 1 << 20;
  JS::SetHelperThreadTaskCallback(dispatch<&JS::RunHelperThreadTask>, helperCount(), kUsableStack);
}

HelperThreads::HelperThreads() {
  for (unsigned count = helperCount(); count > 0; --count)
    threads_.emplace_back([](const std::stop_token& stop) { HelperTasks::all().run(stop); });
}

}  // namespace mapfold::js
