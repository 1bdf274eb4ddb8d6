#include "engine/reduce_phase.hpp"

#include "engine/key_reducer.hpp"
#include "engine/scan.hpp"

namespace mapfold {

JobFacts reduceFrom(const Shuffle& shuffle, const Functors& functors, const ReducePlan& plan, const Output& output,
                    bool forResuming) {
  const Runtime& runtime = shuffle.runtime();
  const std::vector<KeyRange> ranges = shuffle.partition();
  std::mutex mutex;
  JobFacts facts;
  OrderedOutput ordered(runtime, output);
  ordered.run(functors.serial() ? 1 : workersFor(runtime, ranges.size()), [&](OrderedOutput::Writer& writer) {
    KeyReducer reducer(runtime, functors, plan, forResuming);
    const std::function<void()> dropPages = [&] { reducer.dropPages(); };
    const auto reduceRange = [&](size_t range) {
      for (MergedEntries entries = shuffle.read(ranges[range]); !entries.atEnd();) {
        if (reducer.facts.keys % 64 == 0) runtime.interrupt.check();
        reducer.reduceNext(entries);
        if (!writer.addResult(reducer.key(), reducer.result(), dropPages)) return;
      }
    };
    if (!writer.runTasks(ranges.size(), reduceRange)) return;
    reducer.finish();
    const std::lock_guard lock(mutex);
    facts.merge(reducer.facts);
  });
  return facts;
}

}  // namespace mapfold
