#pragma once

#include <string>
#include <unordered_set>

#include "engine/exec/gathering.hpp"
#include "engine/lookup/foreign_table.hpp"
#include "engine/lookup/join_key.hpp"

namespace mapfold {

struct GraphRules {
  /// The first matches have depth 0.
  int64_t maxDepth;
  /// Where a match gets its depth, unless it is empty.
  Path depthField;
};

/// One worker's breadth-first searches of a table. All that grows with a search can spill.
class GraphSearch {
 public:
  GraphSearch(const GraphRules& rules, JoinKey& key, const ForeignTable& table, const Runtime& runtime);

  /// Adds each document that can be reached from the key, or from an array of keys, once, and the nearest first.
  void run(Value start, Gathering& matches);

 private:
  void visit(Value key, Gathering& matches);
  /// The byte of `reached_` for a document, and its bit there.
  std::pair<uint8_t&, uint8_t> markOf(ForeignTable::Ref ref) const;

  const GraphRules& rules_;
  JoinKey& key_;
  const ForeignTable& table_;
  const Runtime& runtime_;
  int64_t depth_ = 0;
  Pages reached_;
  /// For each match, its `Ref` and an array of the keys that it leads to.
  Gathering queue_;
  /// Keys with many matches. Many documents may lead to one, and only the first needs to follow it.
  std::unordered_set<std::string> hubs_;
  std::vector<ForeignTable::Ref> refs_;
  std::vector<Value> next_;
  Arena scratch_;
};

}  // namespace mapfold
