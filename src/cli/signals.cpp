#include "cli/signals.hpp"

#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <ctime>

namespace mapfold::cli {
namespace {

std::atomic<int> caught = 0;
/// Posted by the handler and at the end: one of the few things that a handler may do.
sem_t events;

void onSignal(int number) {
  caught = number;
  ::sem_post(&events);
}

}  // namespace

SignalWatch::SignalWatch() {
  ::sem_init(&events, 0, 0);
  // Both become errors of the write that meets them.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, onSignal) == SIG_IGN) std::signal(number, SIG_IGN);  // as under nohup
  }
  watcher_ = std::thread([this] {
    while (::sem_wait(&events) != 0) {
    }
    if (caught == 0) return;
    source_.request_stop();
    timespec deadline{};
    ::clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 5;
    ::sem_timedwait(&events, &deadline);
    std::signal(caught, SIG_DFL);
    std::raise(caught);
  });
}

SignalWatch::~SignalWatch() {
  ::sem_post(&events);
  watcher_.join();
}

}  // namespace mapfold::cli
