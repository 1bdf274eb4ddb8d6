#pragma once

#include <atomic>

#include "engine/checks/order_check.hpp"
#include "engine/exec/step.hpp"
#include "value/key.hpp"

namespace mapfold {

/// The keys of a sort or a window, and what their values show to the checks.
class SortKeys {
 public:
  class Worker {
   public:
    explicit Worker(SortKeys& shared)
        : shared_(shared),
          expressions_(shared.ordering.expressions),
          watch_(shared.check),
          picked_(expressions_ ? 0 : Batch::kMostRows * parts_) {}

    /// Call it under `computeThenUse`. Errors of expressions have the ordering's label.
    void compute(const Batch& batch);
    /// Then calls `use(row, values, isForCheck)` for each row. See `OrderCheck::Watch::mayBeWithinLimit` for the last.
    template <class Use>
    void forEach(const Batch& batch, const Use& use) {
      const bool isSuspect = watch(batch.rows);
      for (const size_t row : batch.rows) {
        const std::span<const Value> values = valuesOf(row);
        use(row, values, isSuspect && watch_.mayBeWithinLimit(values));
      }
    }
    /// Of a row that was computed last.
    std::span<const Value> valuesOf(size_t row) const {
      return expressions_ ? (*expressions_)[row] : std::span(picked_).subspan(row * parts_, parts_);
    }
    /// All of the key but the document's position.
    void append(Buffer& key, std::span<const Value> values, Value document) const {
      const Ordering& sorted = shared_.ordering;
      for (size_t i = 0; i < values.size(); ++i) appendSortKey(key, values[i], sorted.parts[i].descending);
      if (sorted.tiesById) appendKey(key, document["_id"]);
    }
    void finish(JobFacts& facts);

   private:
    void pick(const Batch& batch);
    /// True if the check is suspect after these rows.
    bool watch(Batch::Rows rows);

    SortKeys& shared_;
    const size_t parts_ = shared_.ordering.parts.size();
    std::optional<OptionValues> expressions_;
    OrderCheck::Watch watch_;
    std::vector<Value> picked_;
  };

  /// `limit` is that of the check.
  SortKeys(const Ordering& sorted, uint64_t limit)
      : ordering(sorted), check(sorted, limit), exists_(sorted.parts.size()) {}

  /// Once all workers have finished. See `Ordering::Part::ifNowhere`.
  void judge() const;
  /// The values that a key starts with, for the check.
  std::span<const Value> read(std::string_view key, Arena& arena) const;

  const Ordering& ordering;
  OrderCheck check;

 private:
  /// For each part: some document has a value there.
  std::vector<std::atomic<bool>> exists_;
  std::atomic<bool> any_ = false;
};

}  // namespace mapfold
