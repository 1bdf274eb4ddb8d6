#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/session.hpp"

namespace mapfold::cli {
namespace {

std::string pipelineText(const Flags& flags) {
  std::string text = flags.text("--pipeline");
  if (!text.starts_with('@')) return text;
  text = readWholeFile(text.substr(1));
  return text.starts_with(kUtf8Mark) ? text.substr(kUtf8Mark.size()) : text;
}

void aggregate(Session& session) {
  const Flags& flags = session.flags();
  const Options common = session.options();
  const AggregateOptions options{.let = flags.has("--let") ? Json(flags.text("--let")) : Json(),
                                 .writer = common.out.writer,
                                 .lenient = common.lenient,
                                 .registry = common.registry,
                                 .execution = common.execution};
  session.print(session.input().aggregate(pipelineText(flags), options));
}

}  // namespace

Command aggregateCommand() {
  const std::vector<Option> own = {
      {.name = "--pipeline", .value = "JSON", .help = "An array of MongoDB's stages, or @file.json", .required = true},
      {"--let", "JSON", "An object of values that the stages read as $$name"},
      {"--lenient", "", "Answer as MongoDB does where a path or a collection does not exist, or types cannot match"}};
  return {"aggregate",
          "Run a MongoDB aggregation pipeline",
          {R"(mapfold aggregate samples/marks.json --pipeline '[{$group: {_id: "$sec", best: {$max: "$marks"}}}]')"},
          combined({inputArguments(), own, loadOptions(), formatOptions(), readOptions(), resourceOptions()}),
          aggregate};
}

}  // namespace mapfold::cli
