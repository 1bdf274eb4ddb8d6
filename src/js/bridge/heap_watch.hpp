#pragma once

#include <jsapi.h>

#include <cstdint>
#include <mutex>

#include "js/bridge/terms.hpp"
#include "mapfold/error.hpp"

namespace mapfold::js {

/// Holds one interpreter to its job's budget. SpiderMonkey's own limit leaves out the contents of arrays and strings.
/// It is made and used inside the interpreter's realm.
class HeapWatch {
 public:
  /// Lives as long as a call into JavaScript. A turn ends with the outermost one.
  class Call {
   public:
    explicit Call(HeapWatch& watch) : watch_(watch) { ++watch_.calls_; }
    Call(const Call&) = delete;
    ~Call() {
      if (--watch_.calls_ == 0 && watch_.turn_) watch_.endTurn();
    }

   private:
    HeapWatch& watch_;
  };

  HeapWatch(JSContext* context, HeapBudget& budget, const Interrupt& interrupt);
  ~HeapWatch() { budget_.live -= live_; }

  /// Throws `outOfMemory()` if this interpreter alone is past the limit. If only all together are, it waits for its
  /// turn. `inLongCall`: one call has run since the last time.
  void enforce(bool inLongCall);
  void awaitTurn();
  void noteGarbage(uint64_t bytes);
  uint64_t keptBytes();

 private:
  void collect();
  void endTurn();
  uint64_t heapBytes();
  void setLive(uint64_t bytes);

  JSContext* cx_;
  HeapBudget& budget_;
  const Interrupt& interrupt_;
  std::unique_lock<std::timed_mutex> turn_;
  unsigned calls_ = 0;
  JS::PersistentRootedObject heapInfo_;
  uint64_t heapAtStart_ = 0;
  uint64_t peakAtEviction_ = 0;
  uint64_t live_ = 0;
  uint64_t garbage_ = 0;
};

Error outOfMemory(const HeapBudget& budget);

}  // namespace mapfold::js
