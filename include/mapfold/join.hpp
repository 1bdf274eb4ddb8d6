#pragma once

#include <string>

#include "mapfold/database.hpp"

namespace mapfold {

/// Whose documents are kept when nothing matches them.
enum class JoinKind { Inner, Left, Right, Full };

struct JoinOptions {
  /// The key of a left document, written as a functor's argument: `customer.id`, `lower(email)`, `[shop, day]`,
  /// or `tags[]` for one key from each element.
  std::string on{};
  /// The key of a right document. Empty: as `on`.
  std::string rightOn{};
  JoinKind kind = JoinKind::Inner;
  /// An expression that each result becomes.
  std::string select{};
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
