#include "pipeline/aggregation.hpp"

#include "pipeline/stages.hpp"
#include "query/mongo/operands.hpp"

namespace mapfold::pipeline {

Aggregation::Aggregation(Value stages, Terms terms, Runtime& runtime, Plan& plan)
    : stages_(stages), environment_(std::move(terms), runtime) {
  Value before = stages_;
  const Value last = stages_.isArray() ? stages_[stages_.size() - 1] : Value();
  const bool writes = last.size() == 1 && (last["$out"].exists() || last["$merge"].exists());
  if (writes) before = Value::arrayOf(stages_.elements().first(stages_.size() - 1));
  plan.nodes = parseStages(before, environment_.setting()).nodes;
  if (writes) {
    const auto [name, operand] = last.fields()[0];
    try {
      target_.emplace(name, operand, environment_.setting());
    } catch (const Error&) {
      blame(labelOfStage(before.size(), name));
    }
  }
  environment_.prepare();
  plan.carriesState = environment_.carriesState();
}

}  // namespace mapfold::pipeline
