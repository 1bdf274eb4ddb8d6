#pragma once

#include <string>

#include "mapfold/database.hpp"

namespace mapfold {

/// The first four give pairs, and say whose documents are kept when nothing matches them. `Semi` and `Anti` give the
/// left documents that have a match, or none, unchanged and in input order.
enum class JoinKind { Inner, Left, Right, Full, Semi, Anti };

struct JoinOptions {
  /// The key of a left document, written as a functor's argument: `customer.id`, `lower(email)`, `[shop, day]`,
  /// or `tags[]` for one key from each element.
  std::string on{};
  /// The key of a right document. Empty: as `on`.
  std::string rightOn{};
  JoinKind kind = JoinKind::Inner;
  /// These four are as in `Options`. In `having`, `select` and the next step, `left` and `right` stand for
  /// `value.left` and `value.right` of a pair.
  Json having{};
  std::string select{};
  std::vector<NextStep> then{};
  Json scope{};
  /// Keys repeat in the results, so they cannot be merged or reduced into a collection.
  Out out{};
  /// These two are as in `FindOptions`.
  std::string timezone{};
  bool lenient = false;
  Execution execution{};
  /// As in `FindOptions`.
  const Registry* registry = nullptr;
};

/// Gives `{_id: KEY, value: {left: DOCUMENT, right: DOCUMENT}}` for each pair with equal keys, and null for an absent
/// side. A null or missing key matches nothing, and neither does a written list or object with such a part.
/// Results are in key order, then in the left input's order, then in the right's. Any one key may outgrow memory.
Response join(const Collection& left, const Collection& right, const JoinOptions& options);

/// As `Collection::explain`.
std::string explainJoin(const Collection& left, const Collection& right, const JoinOptions& options);

}  // namespace mapfold
