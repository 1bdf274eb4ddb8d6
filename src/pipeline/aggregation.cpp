#include "pipeline/aggregation.hpp"

#include "pipeline/stages.hpp"
#include "query/mongo/operands.hpp"

namespace mapfold::pipeline {

Aggregation::Aggregation(Value stages, Terms terms, Runtime& runtime, Plan& plan)
    : stages_(stages), shared_{std::move(terms), runtime}, setting_{shared_} {
  const Value let = shared_.terms.let.isNull() ? Value() : view(shared_.terms.let);
  setting_.variables = setting_.with(let).variables;
  std::vector<Expr> constants;
  for (const Field& field : let.fields()) {
    Setting before = setting_;
    before.variables.resize(constants.size());
    setting_.variables[constants.size()]->constant = true;
    if (constants.emplace_back(before.compile(field.value)).paths() != PathSet()) {
      throw wrongValue(concat("the variable ", printable(field.name)), "one that reads no document", field.value);
    }
  }
  const auto bindConstants = [&] {
    for (size_t i = 0; i < constants.size(); ++i)
      setting_.variables[i]->value = deepCopy(constants[i].evaluate(Document(nullptr), constants_), constants_);
  };
  // Stages read constants while they are parsed, which is before JavaScript can run.
  const bool needsScripts = !shared_.scripts.empty();
  if (!needsScripts) bindConstants();

  Value before = stages_;
  const Value last = stages_.isArray() ? stages_[stages_.size() - 1] : Value();
  const bool writes = last.size() == 1 && (last["$out"].exists() || last["$merge"].exists());
  if (writes) before = Value::arrayOf(stages_.elements().first(stages_.size() - 1));
  plan.nodes = parseStages(before, setting_).nodes;
  if (writes) {
    const auto [name, operand] = last.fields()[0];
    try {
      target_.emplace(name, operand, setting_);
    } catch (const Error&) {
      blame(labelOfStage(before.size(), name));
    }
  }
  shared_.scripts.prepare(runtime, !shared_.terms.lenient);
  plan.carriesState = shared_.scripts.carriesState();
  if (needsScripts) bindConstants();
}

}  // namespace mapfold::pipeline
