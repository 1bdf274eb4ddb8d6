#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "engine/plan/plan.hpp"
#include "pipeline/chance.hpp"
#include "pipeline/scripts.hpp"
#include "pipeline/terms.hpp"
#include "query/mongo/expr.hpp"

namespace mapfold::pipeline {

/// What all stages of one aggregation share, at any depth. Once they have been parsed, any thread may use it.
struct Shared {
  /// `name` is text, or `{db, coll, records}`.
  const Scan& collection(Value name);
  /// What it gives for a document depends on those before.
  bool carriesState() const { return scripts.carriesState() || chance.uses() != 0; }

  const Terms terms;
  const Runtime& runtime;
  Scripts scripts{};
  Chance chance{terms.seed};
  std::atomic<bool> readsClock = false;
  std::map<std::tuple<std::string, std::string, std::string>, Scan> collections{};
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
  /// For the pipeline inside a stage.
  Setting inner() const;
  ExprEnvironment environment() const;
  Expr compile(Value expression) const { return Expr(expression, environment()); }
  /// Grows when an expression is compiled that reads a variable which is not constant, or draws by chance.
  size_t variableUses() const;

  Shared& shared;
  std::vector<std::shared_ptr<Variable>> variables{};
  /// How many stages lie around it.
  int depth = 0;
  bool inFacet = false;
  /// Its stages run for each document of a lookup.
  bool inLookup = false;
  /// Its pipeline names no collection.
  bool lacksInput = false;
  /// See `ExprEnvironment`.
  Path root{};
};

/// The value of an expression that may read only the variables that have theirs already. `what` names it in the error.
OwnedValue constantOf(std::string_view what, Value source, const Setting& setting);
/// The database and the name in text, or in `{db, coll}`.
std::pair<std::string, std::string> collectionName(Value name);

}  // namespace mapfold::pipeline
