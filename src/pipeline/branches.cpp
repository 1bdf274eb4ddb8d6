#include <algorithm>

#include "engine/exec/pass.hpp"
#include "engine/exec/spool.hpp"
#include "pipeline/gathering.hpp"
#include "pipeline/operands.hpp"
#include "pipeline/planner.hpp"
#include "pipeline/sources.hpp"

/// `$facet` and `$unionWith`, which run pipelines beside the main one.
namespace mapfold::pipeline {
namespace {

struct Facet {
  std::string name;
  Plan plan;
};

class FacetStage final : public Stage {
 public:
  explicit FacetStage(std::vector<Facet> facets) : facets_(std::move(facets)) {}

  PathSet reads(const PathSet& /*wanted*/) const override {
    PathSet paths;
    for (const Facet& facet : facets_) paths.add(facet.plan.paths());
    return paths;
  }
  bool holds() const override { return true; }

  std::unique_ptr<Source> open(Opening opening) const override {
    PlanRun& run = opening.run;
    const auto input = std::make_shared<Spool>(run.runtime, "");
    writeInOrder(run, *std::exchange(opening.input, nullptr), input->output());
    input->finish();

    const auto results = std::make_shared<Gathering>(run.runtime, run.heldBytes());
    const auto gather = [&](std::string_view bytes, uint64_t /*documents*/) {
      Place unused;
      for (ByteReader packed(results->arena().copy(bytes)); !packed.atEnd();)
        results->add(decodeDocument(packed, results->arena(), unused));
    };
    std::vector<size_t> starts = {0};
    for (const Facet& facet : facets_) {
      facet.plan.write(run, [&](const PathSet&) { return Spool::source(input); }, {Output::Encoding::Packed, gather});
      starts.push_back(results->size());
    }
    return oneChunk([this, results, starts](BatchBuilder& batch) {
      const std::span<Field> fields = batch.arena().allocateArray<Field>(facets_.size());
      for (size_t i = 0; i < fields.size(); ++i)
        fields[i] = {facets_[i].name, Value::arrayOf(results->values().subspan(starts[i], starts[i + 1] - starts[i]))};
      batch.add(Value::objectOf(fields), 0);
      batch.flush(results->backing());
    });
  }

 private:
  const std::vector<Facet> facets_;
};

class UnionStage final : public Stage {
 public:
  UnionStage(const CollectionData& other, Plan plan, const Runtime& runtime)
      : other_(other), plan_(std::move(plan)), runtime_(runtime) {}

  PathSet reads(const PathSet& wanted) const override { return wanted; }
  std::unique_ptr<Source> open(Opening opening) const override {
    return concatenated(std::move(opening.input), plan_.open(opening.run, other_.opener(runtime_), opening.wanted));
  }

 private:
  const CollectionData& other_;
  const Plan plan_;
  const Runtime& runtime_;
};

}  // namespace

void parseFacet(const StageCall& call) {
  if (call.setting.inFacet) throw Error::usage("it cannot stand inside another $facet", 40600);
  if (expectObject("its operand", call.operand).size() == 0) throw Error::usage("it needs at least one pipeline");
  Setting inner = call.setting;
  inner.inFacet = true;
  Part part;
  std::vector<Facet> facets;
  for (const auto& [name, stages] : call.operand.fields()) {
    checkPlainName(name);
    try {
      const std::vector<Part> parts = optimized(parseInnerStages(stages, inner));
      Checks checks = checksOf(parts, inner);
      std::ranges::move(checks.takeFirst(), std::back_inserter(part.demands));
      part.innerHolders = std::max(part.innerHolders, holdersOf(parts));
      facets.push_back({std::string(name), planOf(parts, checks, inner.shared)});
    } catch (const Error&) {
      blame(printable(shortened(name)));
    }
  }
  part.stage = std::make_shared<FacetStage>(std::move(facets));
  part.trace = [operand = call.operand](PathDemand& demand) {
    return demand.path[0].fieldOf(operand).exists() ? madeHere(demand) : Lead::Here;
  };
  call.parts.push_back(std::move(part));
}

void parseUnionWith(const StageCall& call) {
  const Value operand = call.operand;
  if (operand.isObject()) expectFields(operand, "coll pipeline", 1);
  Shared& shared = call.setting.shared;
  const CollectionData& other = shared.collection(operand.isObject() ? operand["coll"] : operand);
  const std::vector<Part> parts = optimized(
      parseInnerStages(operand["pipeline"].exists() ? operand["pipeline"] : Value::arrayOf({}), call.setting));
  const Plan plan = planOf(parts, checksOf(parts, call.setting), shared);
  call.parts.push_back({.stage = std::make_shared<UnionStage>(other, plan, shared.runtime),
                        .trace = [](PathDemand&) { return Lead::Unknown; },
                        .innerHolders = holdersOf(parts),
                        .readsOther = true});
}

}  // namespace mapfold::pipeline
