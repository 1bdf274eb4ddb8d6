#pragma once

#include <array>

#include "engine/checks/key_check.hpp"
#include "engine/exec/placed_selector.hpp"
#include "engine/exec/plan_run.hpp"
#include "engine/stages/join_rules.hpp"

namespace mapfold {

/// One worker's keys of one side of a join, as bytes, and what they show to the checks.
class SideKeys {
 public:
  /// `number` is the stage's.
  SideKeys(const JoinRules& rules, JoinCheck::Side side, JoinCheck& check, size_t number);

  void obey(const Interrupt& interrupt) { selector_.obey(interrupt); }
  void sample(Value document, uint64_t ticket) { findings_.sample(document, ticket); }
  void finish(JobFacts& facts);

  /// Calls `use` for up to `Batch::kMostRows` keys at a time, in order. Those that cannot match come only if the side
  /// keeps unmatched documents, and then a document with no key at all has null.
  void forEach(const Batch& batch, const std::function<void()>& use);

  // For `use`.
  size_t size() const { return count_; }
  /// Eight bytes past it are readable.
  std::string_view operator[](size_t index) const {
    return {bytes_.data() + ends_[index], ends_[index + 1] - ends_[index]};
  }
  size_t rowOf(size_t index) const { return rows_[index]; }
  bool canMatch(size_t index) const { return canMatch_[index]; }

  const JoinSide& own;

 private:
  void add(Value key, size_t row, const std::function<void()>& use);
  void flush(const std::function<void()>& use);

  const JoinRules& rules_;
  const JoinCheck::Side side_;
  JoinCheck& check_;
  const size_t findingsNumber_;
  PlacedSelector selector_;
  KeyTypes types_;
  Findings findings_;
  size_t count_ = 0;
  Buffer bytes_;
  std::array<size_t, Batch::kMostRows + 1> ends_{};
  std::array<Batch::Row, Batch::kMostRows> rows_{};
  std::array<bool, Batch::kMostRows> canMatch_{};
};

/// What is wanted of one side's documents in the pairs. Null for nothing.
const PathSet* wantedOfSide(const Wanted& wanted, JoinCheck::Side side);

}  // namespace mapfold
