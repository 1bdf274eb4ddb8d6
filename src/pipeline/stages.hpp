#pragma once

#include <string>

#include "engine/plan/plan.hpp"
#include "pipeline/setting.hpp"

namespace mapfold::pipeline {

/// Turns MongoDB's stages into the nodes of a plan. The stages must outlive it. Anything malformed is a usage error
/// that names its stage.

/// What the parser of one kind of stage is given.
struct StageCall {
  /// Adds a node that expects its input to have these paths.
  Node& add(NodeOperation operation, std::span<const PathDemand> demands = {}) const;
  /// Adds a stage that this one is made of, under the same label.
  void addStage(std::string_view name, const ValueArgument& its) const;

  Value operand;
  const Setting& setting;
  /// For errors: "stage 2, $group".
  std::string label;
  Plan& plan;
};

void parseSort(const StageCall& call);
void parseGroup(const StageCall& call);
void parseCount(const StageCall& call);
void parseSortByCount(const StageCall& call);
void parseBucket(const StageCall& call);
void parseBucketAuto(const StageCall& call);
void parseFacet(const StageCall& call);
void parseUnionWith(const StageCall& call);
void parseLookup(const StageCall& call);
void parseGraphLookup(const StageCall& call);
void parseSetWindowFields(const StageCall& call);

/// Those before `from` are left out. `afterEach` gets the index of each stage.
Plan parseStages(Value stages, const Setting& setting, size_t from = 0,
                 const std::function<void(size_t index)>& afterEach = {});

bool startsWithDocuments(Value stages);
/// Of a sound stage: its first node is a group, at which a plan can be split.
bool startsWithGroup(Value stage);

std::string labelOfStage(size_t index, std::string_view name);

}  // namespace mapfold::pipeline
