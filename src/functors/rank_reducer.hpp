#pragma once

#include <functional>

#include "functors/parts.hpp"
#include "functors/rank_selection.hpp"

namespace mapfold {

/// A list reducer that reads only how many values there are, and the numbers at a few ranks. So a window, which keeps
/// its values in order, need not hand it all of them for each row. With `ValueOrder::Distinct`, it reads no ranks.
struct RankReducer final : ListReducer {
  /// As `numbersAtRank`.
  using AtRank = std::function<std::pair<Value, Value>(size_t rank)>;
  using Function = std::function<OwnedValue(size_t count, const AtRank& atRank)>;

  static Reduce of(Function function, ListOptions options) {
    Reduce reduce;
    changeParts(reduce).list =
        ListReduce{std::move(options), [own = std::move(function)] { return std::make_unique<RankReducer>(own); }};
    return reduce;
  }

  explicit RankReducer(Function function) : ofRanks(std::move(function)) {}
  OwnedValue call(Value /*key*/, const Values& numbers, Context& /*context*/) override {
    return ofRanks(numbers.size(), [&numbers](size_t rank) { return numbersAtRank(numbers, rank); });
  }

  Function ofRanks;
};

}  // namespace mapfold
