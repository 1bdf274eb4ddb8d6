#pragma once

#include <array>

#include "engine/stages/streaming_stages.hpp"

namespace mapfold {

/// The expressions of one option, such as `--per`, which have no loops. Each worker needs its own copy.
class OptionValues {
 public:
  OptionValues(RowSelector selector, size_t count, std::string optionName)
      : selector_(std::move(selector)), count_(count), optionName_(std::move(optionName)) {}

  PathSet paths() const { return selector_.paths(); }
  const std::string& optionName() const { return optionName_; }

  /// Errors carry no place. See `computeThenUse`.
  void compute(const Batch& batch) {
    selector_.select(batch, [this](const RowSelector::Rows& rows) {
      for (size_t row = 0; row < rows.count; ++row) rows_[rows.sources[row]] = rows.values + row * rows.stride;
    });
  }
  /// Of a row of the last batch.
  std::span<const Value> operator[](size_t row) const { return {rows_[row], count_}; }

  void reportPaths(JobFacts& facts, PathReporting reporting) const {
    reporting.optionName = optionName_;
    selector_.reportPaths(reportTo(facts, reporting));
  }

 private:
  RowSelector selector_;
  size_t count_;
  std::string optionName_;
  std::array<const Value*, Batch::kMostRows> rows_{};
};

}  // namespace mapfold
