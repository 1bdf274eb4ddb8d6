#include "pipeline/rewrite.hpp"

#include "query/mongo/operands.hpp"

namespace mapfold::pipeline {

Rewrite::Rewrite(Value stages, const ExprEnvironment& environment) {
  if (!stages.isArray()) throw wrongValue("a pipeline", "an array of stages", stages);
  for (const Value stage : stages.elements()) {
    const auto [name, operand] = onlyField("a stage", "an object with one field, such as {$set: {n: 1}}", stage);
    try {
      std::optional<Projection> step = Projection::ofStage(name, operand, environment);
      if (!step)
        throw Error::usage("only $set, $addFields, $unset, $project, $replaceRoot and $replaceWith can update", 72);
      steps_.push_back(std::move(*step));
    } catch (const Error&) {
      blame(printable(shortened(name)));
    }
  }
}

Value Rewrite::apply(Value document, Arena& arena) const {
  for (const Projection& step : steps_) document = step.apply(Document(document), arena);
  return document;
}

}  // namespace mapfold::pipeline
