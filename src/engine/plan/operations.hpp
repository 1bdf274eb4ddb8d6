#pragma once

#include <variant>

#include "engine/group/group_stage.hpp"
#include "engine/lookup/lookup_stage.hpp"
#include "engine/lookup/table_join.hpp"
#include "engine/stages/bucket_stage.hpp"
#include "engine/stages/projection.hpp"
#include "engine/stages/sample_stage.hpp"
#include "engine/stages/sort_stage.hpp"
#include "engine/stages/streaming_stages.hpp"
#include "engine/stages/unnest_stage.hpp"
#include "engine/window/window_stage.hpp"

namespace mapfold {

class Plan;

/// What the nodes of a plan can do. A front end states these, and the optimizer fills in what is marked as its own.
namespace op {

/// Looks at the documents for the strict checks. Only the optimizer adds it.
struct Check {
  std::vector<Watch> watches;
  bool ofResults;
};

struct Filter {
  std::variant<mapfold::Filter, Predicate> condition;
  PathReporting reporting{};
  /// Whatever the condition refers to, unless the job has that.
  std::shared_ptr<const void> environment{};
};

struct Project {
  std::variant<Projection, RowSelector> shape;
  PathReporting reporting{};
};

using Unnest = Unnesting;

struct Group {
  std::shared_ptr<const Grouping> grouping;
  /// An object with, for each field of a result, the MongoDB expression whose values it passes on. Missing: unknown.
  OwnedValue origins{};
  /// The optimizer's. Otherwise its results come in the order of `_id`.
  bool inAnyOrder = false;
};

/// It is stable.
struct Sort {
  Ordering ordering;
  /// The optimizer's. If not zero, this is a *TopN*: no more documents are read from it.
  uint64_t keeps = 0;
  /// The optimizer's. Its input is in order, unless the run has met `JobFacts::oddKeys`.
  bool onlyForOddKeys = false;
  /// The optimizer's. It ends a plan that writes JSON lines, and makes those itself.
  bool asLines = false;
};

/// Drops `skip` documents, and keeps the next `limit`, where zero is all. Reading stops there.
struct Slice {
  uint64_t end() const { return limit == 0 ? 0 : skip + std::min(limit, UINT64_MAX - skip); }

  uint64_t skip = 0;
  uint64_t limit = 0;
  /// The optimizer's. It reads on, for a check before it whose documents are not the scan's.
  bool readsAll = false;
};

using Sample = mapfold::Sample;

using Window = Windowing;

/// Its branch reads the input, and counts the keys.
using Bucket = Bucketing;

/// Its branch is the right side.
using Join = Joining;

/// Its first branch fills the table. The second has the stages for each document's candidates.
struct Lookup {
  LookingUp rules;
  /// What it reads of its input.
  PathSet paths;
  /// Makes a worker's variables and key, and sets `further` to a copy of the second branch that reads those.
  std::function<LookupWork(Plan& further)> instantiate;
  /// What the key expects of the table's documents.
  std::vector<Watch> foreignDemands{};
};

/// Its branch's documents follow the input's.
struct Union {};

/// Each of its branches reads the input, and gives the array under one name.
struct Facet {
  std::vector<std::string> names;
};

}  // namespace op

using NodeOperation = std::variant<op::Check, op::Filter, op::Project, op::Unnest, op::Group, op::Sort, op::Slice,
                                   op::Sample, op::Window, op::Bucket, op::Join, op::Lookup, op::Union, op::Facet>;

/// For `std::visit`.
template <class... Lambdas>
struct Cases : Lambdas... {
  using Lambdas::operator()...;
};
template <class... Lambdas>
Cases(Lambdas...) -> Cases<Lambdas...>;

}  // namespace mapfold
