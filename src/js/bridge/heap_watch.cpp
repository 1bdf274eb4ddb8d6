#include "js/bridge/heap_watch.hpp"

#include <jsfriendapi.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "js/bridge/pending.hpp"

namespace mapfold::js {
namespace {

constexpr uint64_t kMiB = 1 << 20;

uint64_t peakResidentBytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_maxrss) << 10;
}

}  // namespace

// Half is for the engine's groups. An interpreter needs some room however low the limit is.
HeapBudget::HeapBudget(const Runtime& runtime)
    : limit(std::max(runtime.memory / 2, 32 * kMiB)), workers(runtime.threads), share(limit) {}

// A heap grows to twice what it keeps before it is collected. The rest is the nursery and compiled code.
void HeapBudget::shareOut(uint64_t keptBytes) {
  const uint64_t each = std::max(16 * kMiB, 8 * kMiB + 2 * keptBytes);
  workers = static_cast<unsigned>(std::clamp<uint64_t>(limit / each, 1, workers));
  share = limit / workers;
}

HeapWatch::HeapWatch(JSContext* context, HeapBudget& budget, const Interrupt& interrupt)
    : cx_(context),
      budget_(budget),
      interrupt_(interrupt),
      turn_(budget.turn, std::defer_lock),
      heapInfo_(cx_, check(::js::gc::NewMemoryInfoObject(cx_))) {
  heapAtStart_ = heapBytes();
}

void HeapWatch::enforce(bool inLongCall) {
  // What a young array owns is counted only once it leaves the nursery, which a long call may never fill. Emptying
  // the nursery is slow, so it waits until the process has grown.
  if (inLongCall && peakResidentBytes() > peakAtEviction_ + 4 * kMiB) {
    const JS::AutoDisableGenerationalGC evict(cx_);
    peakAtEviction_ = peakResidentBytes();
  }
  const uint64_t bytes = heapBytes();
  if (bytes < live_) setLive(bytes);
  if (bytes < std::max(budget_.share, live_ + live_ / 2)) return;
  collect();
  if (live_ > budget_.limit) throw outOfMemory(budget_);
  if (live_ > budget_.share && budget_.live > budget_.limit) awaitTurn();
}

void HeapWatch::awaitTurn() {
  // ThreadSanitizer knows only the wait that uses this clock.
  using std::chrono::system_clock;
  while (!turn_ && !turn_.try_lock_until(system_clock::now() + std::chrono::milliseconds(10))) interrupt_.check();
}

void HeapWatch::endTurn() {
  JS_GC(cx_);
  setLive(0);
  turn_.unlock();
}

// A collection costs in proportion to what is live.
void HeapWatch::noteGarbage(uint64_t bytes) {
  garbage_ += bytes;
  if (garbage_ > std::clamp(budget_.share / 16, 2 * kMiB, 8 * kMiB) + 2 * live_) collect();
}

uint64_t HeapWatch::keptBytes() {
  // Less than this changes no decision, and is not worth a collection.
  if (const uint64_t bytes = heapBytes(); bytes < 2 * kMiB) return bytes;
  collect();
  return live_;
}

void HeapWatch::collect() {
  JS_GC(cx_);
  garbage_ = 0;
  setLive(heapBytes());
}

uint64_t HeapWatch::heapBytes() {
  double total = 0;
  JS::RootedValue bytes(cx_);
  for (const char* part : {"gcBytes", "mallocBytes"}) {
    check(JS_GetProperty(cx_, heapInfo_, part, &bytes));
    total += bytes.toNumber();
  }
  return std::max(static_cast<uint64_t>(total), heapAtStart_) - heapAtStart_;
}

void HeapWatch::setLive(uint64_t bytes) {
  budget_.live += bytes - live_;
  live_ = bytes;
}

Error outOfMemory(const HeapBudget& budget) {
  return Error(concat("JavaScript ran out of memory: it may use ", budget.limit / kMiB,
                      " MiB. Look for an array or a string that grows without end, or raise ",
                      option("Execution::memory")));
}

}  // namespace mapfold::js
