#include "engine/reduce_phase.hpp"

#include <atomic>

#include "engine/key_reducer.hpp"
#include "engine/scan.hpp"

namespace mapfold {

JobFacts reduceFrom(const Shuffle& shuffle, const Functors& functors, const ReducePlan& plan, const Output& output,
                    bool forResuming) {
  const Runtime& runtime = shuffle.runtime();
  const std::vector<KeyRange> ranges = shuffle.partition();
  std::atomic<size_t> tickets = 0;
  std::mutex mutex;
  JobFacts facts;
  OrderedOutput ordered(runtime, output);
  ordered.run(functors.serial() ? 1 : workersFor(runtime, ranges.size()), [&](OrderedOutput::Writer& writer) {
    KeyReducer reducer(runtime, functors, plan, forResuming);
    const std::function<void()> dropPages = [&] { reducer.dropPages(); };
    size_t ticket = 0;
    const auto reduceRange = [&] {
      for (MergedEntries entries = shuffle.read(ranges[ticket]); !entries.atEnd();) {
        if (reducer.facts.keys % 64 == 0) runtime.interrupt.check();
        reducer.reduceNext(entries);
        if (!writer.addResult(reducer.key(), reducer.result(), dropPages)) return;
      }
    };
    while ((ticket = tickets++) < ranges.size()) {
      if (!writer.runTask(ticket, reduceRange)) return;
    }
    reducer.finish();
    const std::lock_guard lock(mutex);
    facts.merge(reducer.facts);
  });
  return facts;
}

}  // namespace mapfold
