#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "pipeline/scripts.hpp"
#include "pipeline/terms.hpp"
#include "query/mongo/expr.hpp"

namespace mapfold::pipeline {

class ForeignTable;

/// What all stages of one aggregation share, at any depth. Once they have been parsed, any thread may use it.
struct Shared {
  /// The table of one `$lookup`, which the first to need it makes.
  struct Lookup {
    std::mutex mutex;
    std::shared_ptr<const ForeignTable> table;
  };

  explicit Shared(Terms given) : terms(std::move(given)), runtime(terms.execution) {}

  /// `name` is text, or `{db, coll}`.
  const CollectionData& collection(Value name);
  /// The memory for one stage that holds documents, and for one lookup's table.
  size_t heldBytes() const;
  size_t tableBytes() const { return runtime.groupBytes(2) / lookups.size(); }

  const Terms terms;
  Runtime runtime;
  Scripts scripts;
  std::map<std::pair<std::string, std::string>, CollectionData> collections;
  /// By the address of the stage's fields, since workers parse a lookup's pipeline again.
  std::map<const void*, Lookup> lookups;
  /// The most stages that hold documents at one time.
  size_t holders = 1;
  /// Keeps apart the findings of plans that share a run.
  std::atomic<size_t> nextFindings = size_t{1} << 32;
};

/// A name for `$$name`. Expressions read its value anew at each evaluation.
struct Variable {
  std::string name;
  Value value{};
  /// It has one value for the whole job.
  bool constant = false;
  size_t uses = 0;
};

/// Where a stage stands.
struct Setting {
  /// With more variables, named as the fields of `let`.
  Setting with(Value let) const;
  ExprEnvironment environment() const;
  Expr compile(Value expression) const { return Expr(expression, environment()); }
  /// Grows when an expression is compiled that reads a variable which is not constant.
  size_t variableUses() const;

  Shared& shared;
  std::vector<std::shared_ptr<Variable>> variables{};
  /// How many stages lie around it.
  int depth = 0;
  bool inFacet = false;
  /// False for a worker's own copy of a pipeline, which sees only some documents.
  bool checked = true;
};

/// The value of an expression that must depend on nothing. `what` names it in the error.
OwnedValue constantOf(std::string_view what, Value source, const Setting& setting);
/// The database and the name in text, or in `{db, coll}`.
std::pair<std::string, std::string> collectionName(Value name);

}  // namespace mapfold::pipeline
