#pragma once

#include "engine/exec/plan_run.hpp"
#include "engine/group/functors.hpp"
#include "engine/group/key_folder.hpp"
#include "query/mongo/expr.hpp"

/// The kinds of map step. The functors and the plan must outlive them.
namespace mapfold {

/// One worker's map step: it turns batches into emits. It is made, used and destroyed on one thread.
class Feeder {
 public:
  virtual ~Feeder() = default;
  /// Leaves the folder settled. Returns the number of emits.
  virtual uint64_t feed(const Batch& batch) = 0;
  /// May emit too. It counts those emits, and any from before the first batch, itself.
  virtual void finish(JobFacts& facts, Findings& findings) = 0;
};

struct MapStep {
  PathSet paths;
  std::function<std::unique_ptr<Feeder>(KeyFolder& folder)> makeFeeder;
};

/// For `Map::State::emitted`: keys and values go from column to state, and no object is built that is only taken apart.
MapStep emitStep(const Functors& functors, const ReducePlan& plan);
/// For `Map::State::make`.
MapStep functorStep(const Functors& functors, const ReducePlan& plan);

/// A map step that gives each document one key, and one value for each leaf of the reducer.
struct GroupColumns {
  /// The key's expression, or with a `shape` those of its fields.
  std::vector<Expr> key;
  std::optional<ObjectKey> shape;
  /// If set, it turns the expression's value into the key.
  std::function<Value(Value)> classify;
  /// Each gives its values at the numbers of their rows. So are `keys`, which are there only if `valuesReadKeys`.
  std::vector<std::function<ValueColumn(const Batch& batch, ValueColumn keys, Arena& arena)>> values;
  bool valuesReadKeys = false;
  PathSet paths;
  std::string label;
};
MapStep columnStep(GroupColumns columns);

inline std::string labelOf(const Map& map) { return concat("map", map.text.empty() ? "" : " ", map.text); }

}  // namespace mapfold
