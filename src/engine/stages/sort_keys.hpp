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
          picked_(shared.exists_.size()) {}

    /// Call it under `computeThenUse`. Its errors have the ordering's label.
    void compute(const Batch& batch) {
      if (!shared_.any_) shared_.any_ = true;
      try {
        if (expressions_) expressions_->compute(batch);
      } catch (...) {
        rethrowAt(placeOf(batch.document(batch.rows[0])), shared_.ordering.label);
      }
    }
    /// Then calls `use(row, values, isForCheck)` for each row. The last is what `OrderCheck::Watch::add` gave.
    template <class Use>
    void forEach(const Batch& batch, const Use& use) {
      for (const size_t row : batch.rows) {
        const std::span<const Value> values = expressions_ ? (*expressions_)[row] : pick(batch.document(row));
        use(row, values, watch_.add(values));
      }
    }
    /// All of the key but the document's position.
    void append(Buffer& key, std::span<const Value> values, Value document) const {
      const Ordering& sorted = shared_.ordering;
      for (size_t i = 0; i < values.size(); ++i) appendSortKey(key, values[i], sorted.parts[i].descending);
      if (sorted.tiesById) appendKey(key, document["_id"]);
    }
    void finish(JobFacts& facts);

   private:
    [[gnu::always_inline]] bool pickUsual(Value document) {
      Value* value = picked_.data();
      for (const Ordering::Part& part : shared_.ordering.parts) {
        PathView rest = part.usually;
        const Value found = walk(document, rest);
        if (part.usually.empty() || !(found.isNumber() || found.isString())) return false;
        *value++ = found;
      }
      return true;
    }
    [[gnu::always_inline]] std::span<const Value> pick(const Document& document) {
      try {
        if (!pickUsual(document)) shared_.ordering.pick(document, picked_.data());
      } catch (...) {
        rethrowAt(placeOf(document), "");
      }
      for (size_t i = 0; i < picked_.size(); ++i) {
        if (!shared_.exists_[i].load(std::memory_order_relaxed) && picked_[i].exists()) shared_.exists_[i] = true;
      }
      return picked_;
    }

    SortKeys& shared_;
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
