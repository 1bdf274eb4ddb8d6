#include "cli/pipeline_options.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"

namespace mapfold::cli {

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

}  // namespace mapfold::cli
