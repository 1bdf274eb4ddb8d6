#pragma once

#include "engine/stages/join_stage.hpp"

namespace mapfold {

struct Joining : JoinRules {
  /// The last two are left documents.
  enum class Gives { Pairs, Matched, Unmatched };
  enum class Table { None, Left, Right };

  Gives gives = Gives::Pairs;
  /// The side that fills a table, if any. Only `Right` gives other than pairs.
  Table table = Table::None;
};

/// Reads one side into a table, and gives its results in the order of the other side, which streams past it.
std::unique_ptr<Source> tableJoinStage(const Joining& join, const std::function<std::unique_ptr<Source>()>& openRight,
                                       Opening opening);

}  // namespace mapfold
