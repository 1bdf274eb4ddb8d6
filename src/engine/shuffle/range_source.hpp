#pragma once

#include "engine/exec/plan_run.hpp"
#include "engine/shuffle/shuffle_writer.hpp"
#include "input/chunks/batch_builder.hpp"

namespace mapfold {

/// One worker's way to make documents of a shuffle's entries. By default they have no place.
class RangeReader : public Locator {
 public:
  virtual ~RangeReader() = default;
  /// For a reader that fills the slots of rows itself.
  virtual PathSet layout() const { return PathSet::all(); }
  /// Tells the number of the piece that it is to read next, unless the pass ends first.
  virtual void claim(uint64_t /*piece*/) {}
  /// Adds the documents of one range of keys, until the builder says to stop.
  virtual void read(MergedEntries& entries, BatchBuilder& batch) = 0;
  virtual void finish(JobFacts& /*facts*/) {}
  Place locate(uint64_t /*mark*/) const override { return {}; }
};

/// A filled shuffle as a source, in key order unless that is waived. Each piece is a chunk.
std::unique_ptr<Source> readRanges(PlanRun& run, std::unique_ptr<Shuffle> shuffle,
                                   std::function<std::unique_ptr<RangeReader>()> makeReader,
                                   size_t mostWorkers = SIZE_MAX, bool groupsInAnyOrder = false);

/// Adds `{_id: key, value: value}`. Both must last until the batch has been taken.
inline bool addResult(BatchBuilder& batch, Value key, Value value, uint64_t mark = 0) {
  const std::span<Field> fields = batch.arena().allocateArray<Field>(2);
  fields[0] = {"_id", key};
  fields[1] = {"value", value.exists() ? value : Value(nullptr)};
  return batch.add(Value::objectOf(fields), mark);
}

}  // namespace mapfold
