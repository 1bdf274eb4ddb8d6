#include "cli/aggregate_command.hpp"

#include <cstdlib>

#include "api/aggregate.hpp"
#include "api/collection_state.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/cluster_commands.hpp"
#include "cli/console.hpp"
#include "pipeline/stages.hpp"
#include "spark/relay.hpp"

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

std::vector<Option> pipelineOptions() {
  return {
      {.name = "--pipeline", .value = "JSON", .help = "An array of MongoDB's stages, or @file.json", .required = true},
      {"--let", "JSON", "An object of values that the stages read as $$name"}};
}

std::string pipelineText(const Flags& flags) {
  std::string text = flags.text("--pipeline");
  if (!text.starts_with('@')) return text;
  if (text == "@-" && !flags.has("INPUT")) throw Error::usage("with --pipeline @-, name the input too");
  text = readWholeFile(text.substr(1));
  return text.starts_with(kUtf8Mark) ? text.substr(kUtf8Mark.size()) : text;
}

AggregateOptions aggregateOptions(const Session& session) {
  const Options common = session.options();
  return {.let = session.flags().has("--let") ? Json(session.flags().text("--let")) : Json(),
          .writer = common.out.mode == Out::Mode::Lines ? common.out.writer : LineWriter(),
          .then = common.then,
          .scope = common.scope,
          .timezone = common.timezone,
          .out = common.then.empty() ? Out() : common.out,
          .cache = common.cache,
          .follow = common.follow,
          .lenient = common.lenient,
          .registry = common.registry,
          .execution = common.execution,
          .seed = common.sample.seed};
}

void runPipelineTask(Session& session, const TaskPlace& place) {
  const Flags& flags = session.flags();
  for (const Option& option :
       combined({jobOptions(), selectionOptions(), expressionOptions(), topOptions(), outOptions()})) {
    if (flags.has(option.name) && option.name != "--load" && option.name != "--lenient")
      throw Error::usage(option.name + " does not go with --pipeline: write it as a stage");
  }
  const ClusterJob task =
      ClusterJob::of(Json(pipelineText(flags)), session.database().folder(), aggregateOptions(session));
  if (flags.text("PHASE") != "reduce") {
    const MapEnds ends(session);
    return task.map(dataOf(ends.input), place, ends.writer);
  }
  const Collection input = session.input();
  if (flags.has("--relay")) return relayTask(task, dataOf(input), flags.text("--relay"), writeOut);
  if (const char* reducers = std::getenv("mapreduce_job_reduces");
      reducers != nullptr && reducers != std::string_view("1") && task.goesOnAfterGroup()) {
    throw Error::usage(concat("the stages after $group need all keys in one reduce task, but this job has ", reducers));
  }
  session.print(task.finish(session.database().folder(), {},
                            [&](const Output& output) { return task.reduce(dataOf(input), output, false); }));
}

Command aggregateCommand() {
  const Option lenient{"--lenient", "",
                       "Answer as MongoDB does where a path or a collection does not exist, or types cannot match"};
  return {"aggregate",
          "Run a MongoDB aggregation pipeline",
          {R"(mapfold aggregate samples/marks.json --pipeline '[{$group: {_id: "$sec", best: {$max: "$marks"}}}]')"},
          combined({inputArguments(),
                    pipelineOptions(),
                    {lenient, {"--seed", "N", "Changes what $rand, $sampleRate and $sample draw (default 0)"}},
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
