#include "api/sink.hpp"

#include <algorithm>
#include <chrono>

#include "api/collection_state.hpp"
#include "base/option_names.hpp"
#include "engine/plan/running.hpp"
#include "store/folder.hpp"

namespace mapfold {
namespace {

void refuseFileName(const Sink& sink) {
  const FileName parts(sink.target.name);
  const bool isTable = !parts.isCollection() && (parts.format() != InputFormat::Auto || parts.extension == ".xlsx");
  if (!parts.isCollection() && !(sink.refusesTableName && isTable)) return;
  throw Error::usage(
      concat(sink.label, " takes a collection's name, with no extension: ", printable(parts.collection),
             isTable ? concat(". It stores JSON; for a table, drop it and redirect ", option("format", "csv")) : ""));
}

void refuseInput(const Sink& sink, const std::filesystem::path& file, const std::vector<InputFile>& inputs) {
  std::error_code unknown;
  const auto isTarget = [&](const InputFile& input) {
    return std::filesystem::equivalent(input.path == "-" ? "/dev/stdin" : input.path, file, unknown);
  };
  if (std::ranges::none_of(inputs, isTarget)) return;
  throw Error::usage(concat(sink.label, " would replace its input ", file.string(), ": choose another name, or give ",
                            sink.unguarded));
}

void refuseEmptying(const Sink& sink, const CollectionName& target) {
  std::error_code unknown;
  const auto file = findCollection(target.folder, target.name);
  if (!file || std::filesystem::file_size(*file, unknown) == 0) return;
  throw Error(concat("the input has no documents, so ", printable(target.name),
                     " was left as it is. To empty it, give ", sink.unguarded));
}

JobFacts storeResults(const Sink& sink, const Runtime& runtime, const CollectionName& target,
                      const std::vector<InputFile>& inputs, const Sink::Produce& produce) {
  refuseChangeInArchive(target.folder, target.name);
  refuseOutputAmongInputs(inputs, target.folder, target.name);
  const auto file = findCollection(target.folder, target.name);
  if (!file) refuseFileName(sink);
  if (file && sink.sparesInputs) refuseInput(sink, *file, inputs);
  ReplaceGuard guard(runtime, concat("Choose another name, or give ", sink.unguarded, '.'));
  if (file && sink.sparesOtherData) guard.check(*file);

  JobFacts facts;
  const auto results = spooled(runtime, sink.keptAs, [&](const Output& output) { facts = produce(output); });
  if (sink.sparesFromEmptying && facts.read == 0 && results->size() == 0) refuseEmptying(sink, target);
  sink.store(target, results, sink.sparesOtherData ? &guard : nullptr, facts);
  return facts;
}

}  // namespace

Sink Sink::of(const Runtime& runtime, const Out& out, bool strict, bool sorts, Resume resume) {
  if (out.mode == Out::Mode::Lines) return {.output = linesTo(out.writer)};
  if (out.mode == Out::Mode::Csv) {
    return {.print = [&runtime, out](const Produce& produce) {
      return printAsCsv(runtime, produce, out.writer, out.csvOptions);
    }};
  }
  if (out.mode == Out::Mode::Inline) return {.target = {out.db, ""}};
  const bool guarded = out.mode == Out::Mode::Guarded;
  const bool replaces = guarded || out.mode == Out::Mode::Replace;
  const auto write = [&runtime, replaces, sorts, resume = std::move(resume)](
                         const CollectionName& into, const std::shared_ptr<const Spool>& results, ReplaceGuard* guard,
                         JobFacts& facts) {
    const auto sort = [&](const Output& sorted) { runPlan(sortingById(), runtime, Spool::opener(results), sorted); };
    facts.output =
        replaces ? replaceCollection(runtime, into, *results, guard)
                 : mergeIntoCollection(runtime, into, *(sorts ? spooled(runtime, "results", sort) : results), resume);
  };
  return {.store = write,
          .target = {out.db, out.name},
          .replaces = replaces,
          .label = option("Options::out"),
          .unguarded =
              concat(option("Out::mode", "Out::Mode::Replace"), strict ? "" : " (in a command, out: {replace: NAME})"),
          .refusesTableName = strict,
          .sparesInputs = guarded,
          .sparesFromEmptying = guarded && strict,
          .sparesOtherData = guarded};
}

Response Sink::deliver(const Runtime& runtime, const std::filesystem::path& database,
                       const std::vector<InputFile>& inputs, const Produce& produce) const {
  const auto start = std::chrono::steady_clock::now();
  Response response;
  JobFacts facts;
  CollectionData results{.database = target.folder.empty() ? database : target.folder};
  if (store) {
    facts = storeResults(*this, runtime, {results.database, target.name}, inputs, produce);
    response.collection = results.name = target.name;
  } else if (print || output) {
    facts = print ? print(produce) : produce(*output);
  } else {
    results.spool = spooled(runtime, keptAs, [&](const Output& kept) { facts = produce(kept); });
  }
  results.exactDates = runtime.strictness.exactDates;
  response.results = collectionOf(std::move(results));
  response.counts =
      countsOnlyOutput ? Counts{.output = facts.output} : Counts{facts.input, facts.emits, facts.keys, facts.output};
  response.counters = std::move(facts.counters);
  response.skipped = std::move(facts.skipped);
  response.timeMillis =
      static_cast<uint64_t>((std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1));
  return response;
}

std::string Sink::text() const { return store ? concat("Sink into the collection ", printable(target.name)) : "Sink"; }

}  // namespace mapfold
