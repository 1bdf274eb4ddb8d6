#include "api/aggregate.hpp"
#include "api/collection_state.hpp"
#include "cli/cluster_commands.hpp"
#include "cli/console.hpp"
#include "cli/pipeline_options.hpp"
#include "pipeline/stages.hpp"

namespace mapfold::cli {
namespace {

void aggregate(Session& session) {
  if (wantsSpark(session.flags()) && !session.explains()) return runOnSpark(session);
  const std::string pipeline = pipelineText(session.flags());
  const bool readsNothing = !session.flags().has("INPUT") && pipeline::startsWithDocuments(view(stagesOf(pipeline)));
  const Collection input = readsNothing ? session.database().open({}) : session.input();
  if (session.explains()) return session.printPlan(input.explainAggregate(pipeline, aggregateOptions(session)));
  session.print(input.aggregate(pipeline, aggregateOptions(session)));
}

}  // namespace

Command aggregateCommand() {
  const Option lenient{"--lenient", "", "Turn the strict checks off, and answer as MongoDB does"};
  return {"aggregate",
          "Run a MongoDB aggregation pipeline",
          {R"(mapfold aggregate samples/marks.json --pipeline '[{$group: {_id: "$sec", best: {$max: "$marks"}}}]')"},
          combined({inputArguments(),
                    pipelineOptions(),
                    {lenient},
                    seedOptions(),
                    thenOptions(),
                    loadOptions(),
                    cacheOptions(),
                    followOptions(),
                    formatOptions(),
                    explainOptions(),
                    readOptions(),
                    resourceOptions(),
                    engineOptions()}),
          aggregate};
}

}  // namespace mapfold::cli
