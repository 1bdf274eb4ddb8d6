#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/demands.hpp"
#include "pipeline/setting.hpp"

namespace mapfold::pipeline {

class Grouping;

/// A stage as it was parsed, with what the planner needs to know of it.
struct Part {
  enum class Kind {
    Match,
    Sort,
    Slice,     ///< It has `skip` and `limit`, and no stage.
    OneToOne,  ///< It gives one document for each that it takes, in their order.
    Other,
  };

  Kind kind = Kind::Other;
  std::shared_ptr<Stage> stage{};
  /// The paths that it expects its input to have.
  std::vector<PathDemand> demands{};
  /// Empty: its documents have the paths of its input.
  Trace trace{};
  uint64_t skip = 0;
  uint64_t limit = 0;
  /// Set for the stages that are a `$group`.
  std::shared_ptr<const Grouping> grouping{};
  /// The most stages inside it that hold documents at one time.
  size_t innerHolders = 0;
  /// It reads another collection.
  bool readsOther = false;
  /// The number of the stage that it comes from, from 0.
  size_t index = 0;
  /// It reads a variable of a `$lookup` around it.
  bool correlated = false;
};

/// What the parser of one kind of stage is given.
struct StageCall {
  Value operand;
  const Setting& setting;
  /// For errors: "stage 2, $group".
  std::string label;
  /// The stage after it, if any.
  Value next;
  /// The earlier stages, to which it adds.
  std::vector<Part>& parts;
};

void parseMatch(const StageCall& call);
void parseSort(const StageCall& call);
void parseLimit(const StageCall& call);
void parseSkip(const StageCall& call);
void parseUnwind(const StageCall& call);
void parseGroup(const StageCall& call);
void parseCount(const StageCall& call);
void parseSortByCount(const StageCall& call);
void parseBucket(const StageCall& call);
void parseFacet(const StageCall& call);
void parseUnionWith(const StageCall& call);
void parseLookup(const StageCall& call);
void parseSetWindowFields(const StageCall& call);

/// `stages` must outlive the parts. Anything malformed is a usage error that names its stage. Those before `from`
/// are left out.
std::vector<Part> parseStages(Value stages, const Setting& setting, size_t from = 0);
/// The same for the pipeline inside a stage.
std::vector<Part> parseInnerStages(Value stages, Setting setting);

std::string labelOfStage(size_t index, std::string_view name);

}  // namespace mapfold::pipeline
