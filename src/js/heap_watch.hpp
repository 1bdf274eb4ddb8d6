#pragma once

#include <jsapi.h>

#include "js/interpreter.hpp"
#include "mapfold/error.hpp"

namespace mapfold::js {

/// Holds one interpreter to its job's budget. SpiderMonkey's own limit leaves out the contents of arrays and strings.
/// It is made and used inside the interpreter's realm.
class HeapWatch {
 public:
  HeapWatch(JSContext* context, HeapBudget& budget);
  ~HeapWatch() { budget_.live -= live_; }

  /// Throws `outOfMemory()` if a collection does not help. `inLongCall`: one call has run since the last time.
  void enforce(bool inLongCall);
  void collect();

 private:
  uint64_t heapBytes();
  void setLive(uint64_t bytes);

  JSContext* cx_;
  HeapBudget& budget_;
  JS::PersistentRootedObject heapInfo_;
  uint64_t heapAtStart_ = 0;
  uint64_t peakAtEviction_ = 0;
  uint64_t live_ = 0;
};

Error outOfMemory(const HeapBudget& budget);

}  // namespace mapfold::js
