#include "cli/pipeline_options.hpp"

#include "api/shared_options.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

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
  return std::string(withoutUtf8Mark(readWholeFile(text.substr(1))));
}

AggregateOptions aggregateOptions(const Session& session) {
  const Options common = session.options();
  auto options = withShared<AggregateOptions>(common, {.seed = common.sample.seed});
  if (session.flags().has("--let")) options.let = session.flags().text("--let");
  if (common.out.mode == Out::Mode::Lines) options.writer = common.out.writer;
  if (common.then.empty()) options.out = Out();
  return options;
}

}  // namespace mapfold::cli
