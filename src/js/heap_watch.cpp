#include "js/heap_watch.hpp"

#include <jsfriendapi.h>
#include <sys/resource.h>

#include "base/text.hpp"
#include "js/converter.hpp"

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
    : limit(std::max(runtime.memory / 2, 32 * kMiB)), share(std::max(limit / runtime.threads, 16 * kMiB)) {}

HeapWatch::HeapWatch(JSContext* context, HeapBudget& budget)
    : cx_(context), budget_(budget), heapInfo_(cx_, check(::js::gc::NewMemoryInfoObject(cx_))) {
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
  if (live_ > budget_.share && budget_.live > budget_.limit) throw outOfMemory(budget_);
}

void HeapWatch::collect() {
  JS_GC(cx_);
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
                      " MiB. Look for an array or a string that grows without end, or raise --memory"));
}

}  // namespace mapfold::js
