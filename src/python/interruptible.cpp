#include "python/interruptible.hpp"

#include <future>

namespace mapfold::python {

void Interruptible::runApart(const std::function<void()>& work) {
  runHere([&] {
    std::future<void> done = std::async(std::launch::async, work);
    while (done.wait_for(kPatience) != std::future_status::ready) poll();
    done.get();
  });
}

void Interruptible::runHere(const std::function<void()>& work) {
  try {
    const py::gil_scoped_release released;
    work();
  } catch (...) {
    if (!raised_) throw;
  }
  if (raised_) throw py::error_already_set(*raised_);
}

void Interruptible::poll() {
  if (std::this_thread::get_id() != caller_ || raised_ || Clock::now() - polled_ < kPatience) return;
  const py::gil_scoped_acquire held;
  polled_ = Clock::now();
  if (PyErr_CheckSignals() == 0) return;
  raised_.emplace();
  stop_.request_stop();
}

}  // namespace mapfold::python
