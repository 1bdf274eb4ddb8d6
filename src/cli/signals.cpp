#include "cli/signals.hpp"

#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <mutex>
#include <vector>

#include "base/interrupt.hpp"

namespace mapfold::cli {
namespace {

std::atomic<int> caught = 0;
std::atomic<bool> hasEndedWell = false;
/// Posted by the handler and at the end: one of the few things that a handler may do.
sem_t events;

void onSignal(int number) {
  caught = number;
  ::sem_post(&events);
}

std::mutex breakableMutex;
std::vector<pthread_t> breakable;

void breakCalls() {
  struct sigaction action {};  // with no SA_RESTART
  action.sa_handler = [](int) {};
  ::sigaction(SIGURG, &action, nullptr);
  const std::lock_guard lock(breakableMutex);
  for (const pthread_t thread : breakable) ::pthread_kill(thread, SIGURG);
}

}  // namespace

BreakableCall::BreakableCall() {
  const std::lock_guard lock(breakableMutex);
  breakable.push_back(::pthread_self());
}

BreakableCall::~BreakableCall() {
  const std::lock_guard lock(breakableMutex);
  std::erase(breakable, ::pthread_self());
}

bool BreakableCall::signalled() { return caught != 0; }

SignalWatch::SignalWatch() {
  ::sem_init(&events, 0, 0);
  // Both become errors of the write that meets them.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, onSignal) == SIG_IGN) std::signal(number, SIG_IGN);  // as under nohup
  }
  watcher_ = std::thread([source = source_]() mutable {
    while (::sem_wait(&events) != 0) {
    }
    if (hasEndedWell) return;
    source.request_stop();
    abandonWaits();
    for (int waits = 0; waits < 500 && ::sem_trywait(&events) != 0; ++waits) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      breakCalls();
    }
    std::signal(caught, SIG_DFL);
    std::raise(caught);
  });
}

SignalWatch::~SignalWatch() {
  hasEndedWell = caught == 0;
  ::sem_post(&events);
  hasEndedWell ? watcher_.detach() : watcher_.join();  // a small job would notice the wait
}

}  // namespace mapfold::cli
