#include "api/aggregate.hpp"

#include "api/collection_state.hpp"
#include "api/rerun.hpp"
#include "api/selection.hpp"
#include "api/shared_options.hpp"
#include "api/steps.hpp"
#include "base/option_names.hpp"
#include "pipeline/aggregation.hpp"
#include "pipeline/stages.hpp"
#include "store/folder.hpp"
#include "store/folder_listing.hpp"
#include "value/failure.hpp"

namespace mapfold {
namespace {

OwnedValue parsed(std::string_view optionName, const Json& json) {
  OwnedValue value = toValue(json);
  return value.isString() ? parseOption(optionName, value.bytes()) : value;
}

void refuseOtherDatabase(const std::filesystem::path& folder, const std::string& database) {
  if (database.empty() || std::filesystem::weakly_canonical(folder).filename() == database) return;
  throw Error::usage(concat("it names the database ", printable(database), ", but only ",
                            option("Database::folder", folder.string()), " is open: give the collection's name alone"));
}

pipeline::Terms termsOf(const std::filesystem::path& folder, const AggregateOptions& options,
                        const ReadOptions& input) {
  // Keys can only match if the other side's columns can be given types too.
  const ReadOptions other{.skipBad = input.skipBad, .types = input.types, .decimal = input.decimal};
  const auto read = [folder, other, lenient = options.lenient](const std::string& database, const std::string& name) {
    refuseOtherDatabase(folder, database);
    if (name == "-") throw Error::usage("only the pipeline's own input can be standard input");
    std::error_code unknown;
    const bool isCollection = isCollectionName(name) && findCollection(folder, name);
    if (isCollection) return CollectionData{.database = folder, .name = name, .read = {.skipBad = other.skipBad}};
    const bool isFile = std::filesystem::exists(name, unknown) || std::filesystem::exists(folder / name, unknown);
    return lenient && !isFile ? CollectionData() : dataOf(Database(folder).open({name}, other));
  };
  const auto write = [folder](const std::string& database, const std::string& name) {
    refuseOtherDatabase(folder, database);
    return CollectionName{folder, name};
  };
  return {.let = parsed("AggregateOptions::let", options.let),
          .lenient = options.lenient,
          .registry = options.registry,
          .execution = options.execution,
          .read = read,
          .write = write,
          .seed = [seed = options.seed] { return seed; }};
}

/// Whether the pipeline makes its own documents, and was given none.
bool lacksInput(const Json& pipeline, const CollectionData& input) {
  return input.name.empty() && input.hasFiles() && input.paths.empty() &&
         pipeline::startsWithDocuments(view(stagesOf(pipeline)));
}

CollectionData inputOf(const Json& pipeline, const CollectionData& given) {
  if (!lacksInput(pipeline, given)) return given;
  return {.database = given.database, .spool = dataOf(Collection::ofLines("{}")).spool};
}

}  // namespace

OwnedValue stagesOf(const Json& pipeline) { return parsed("pipeline", pipeline); }

Job pipelineJob(Value stages, pipeline::Terms terms, std::optional<Output> output, const TimeZone& zone) {
  const bool strict = !terms.lenient;
  Job job(terms.execution, {.on = strict, .inPipeline = true, .zone = zone});
  const auto aggregation =
      std::make_shared<const pipeline::Aggregation>(stages, std::move(terms), *job.runtime, job.plan);
  job.parsed = aggregation;
  job.sink.output = std::move(output);
  job.sink.countsOnlyOutput = true;
  if (const auto& target = aggregation->target()) {
    job.sink.store = [&target](const CollectionName&, const std::shared_ptr<const Spool>& results, ReplaceGuard*,
                               JobFacts& facts) { facts.output = target->write(results); };
    job.sink.target = target->collection();
    job.sink.label = target->replaces() ? "$out" : "$merge";
    job.sink.replaces = target->replaces();
    job.sink.unguarded = option("Options::lenient");
    job.sink.refusesTableName = strict;
    job.sink.sparesInputs = job.sink.sparesFromEmptying = strict && target->replaces();
  }
  return job;
}

Job pipelineJob(const Json& pipeline, const CollectionData& input, const AggregateOptions& options) {
  const TimeZone zone(options.timezone);
  Job job = inStep(firstStepOf(options.then), [&] {
    pipeline::Terms terms = termsOf(input.database, options, input.read);
    terms.lacksInput = lacksInput(pipeline, input);
    return pipelineJob(view(stagesOf(pipeline)), std::move(terms),
                       options.writer ? std::optional(linesTo(options.writer)) : std::nullopt, zone);
  });
  const bool hasOut = options.out.mode != Out::Mode::Inline;
  if (options.then.empty() && !hasOut) return job;
  if (job.sink.store) {
    throw Error::usage(concat(job.sink.label, " takes the pipeline's results, and leaves none for ",
                              option("Options::then"), " or ", option("Options::out"), ": drop that stage"));
  }
  auto whole = withShared<Options>(options);
  if (!hasOut && options.writer) whole.out = Out::lines(options.writer);
  addLaterSteps(job, whole);
  job.sink.countsOnlyOutput = true;
  return job;
}

Response Collection::aggregate(const Json& pipeline, const AggregateOptions& options) const {
  Job job = pipelineJob(pipeline, *data_, options);
  job.cache = options.cache;
  job.identity = identityOf(view(stagesOf(pipeline)), options);
  job.follow = options.follow;
  return runAsAsked(job, inputOf(pipeline, *data_));
}

std::string Collection::explainAggregate(const Json& pipeline, const AggregateOptions& options) const {
  return pipelineJob(pipeline, *data_, options).explain(inputOf(pipeline, *data_));
}

}  // namespace mapfold
