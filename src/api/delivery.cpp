#include "api/delivery.hpp"

#include "api/collection_state.hpp"
#include "base/option_names.hpp"
#include "store/folder.hpp"

namespace mapfold {
namespace {

void refuseFileName(const std::string& name, bool strict) {
  const FileName parts(name);
  const bool isTable = !parts.isCollection() && (parts.format() != InputFormat::Auto || parts.extension == ".xlsx");
  if (!parts.isCollection() && !(strict && isTable)) return;
  throw Error::usage(
      concat(option("--out"), " takes a collection's name, with no extension: ", printable(parts.collection),
             isTable ? concat(". It stores JSON; for a table, drop it and redirect ", option("--format", "csv")) : ""));
}

}  // namespace

std::shared_ptr<const Spool> spooled(const Runtime& runtime, std::string name,
                                     const std::function<void(const Output&)>& produce) {
  auto spool = std::make_shared<Spool>(runtime, std::move(name));
  produce(spool->output());
  spool->finish();
  return spool;
}

Delivery::Delivery(const Runtime& runtime, const Out& out, const std::filesystem::path& database,
                   std::vector<InputFile> inputs, Terms terms)
    : runtime_(runtime), out_(out), terms_(std::move(terms)), target_{out.db.empty() ? database : out.db, out.name} {
  if (!out.namesCollection()) return;
  refuseChangeInArchive(target_.folder, target_.name);
  refuseOutputAmongInputs(inputs, target_.folder, target_.name);
  const auto file = findCollection(target_.folder, target_.name);
  if (!file) refuseFileName(out.name, terms_.strict);
  if (out.mode == Out::Mode::Guarded) guard_.emplace(runtime, std::move(inputs));
  if (guard_ && file) guard_->check(*file);
}

Response Delivery::deliver(const Produce& produce) {
  Response response;
  JobFacts facts;
  CollectionData results{.database = target_.folder};
  if (out_.mode == Out::Mode::Lines) {
    facts = produce({Output::Encoding::JsonLines, [this](std::string_view text, uint64_t) { out_.writer(text); }});
  } else {
    results.spool = spooled(runtime_, "results", [&](const Output& output) { facts = produce(output); });
  }
  if (out_.namesCollection()) {
    facts.output = store(std::exchange(results.spool, nullptr), facts);
    response.collection = results.name = out_.name;
  }
  response.results = collectionOf(std::move(results));
  response.counts = {facts.input, facts.emits, facts.keys, facts.output};
  response.counters = std::move(facts.counters);
  response.skipped = std::move(facts.skipped);
  response.timeMillis =
      static_cast<uint64_t>((std::chrono::steady_clock::now() - start_) / std::chrono::milliseconds(1));
  return response;
}

uint64_t Delivery::store(const std::shared_ptr<const Spool>& results, const JobFacts& facts) {
  if (guard_ && terms_.strict && facts.read == 0 && results->size() == 0) {
    std::error_code unknown;
    if (const auto file = findCollection(target_.folder, target_.name);
        file && std::filesystem::file_size(*file, unknown) != 0) {
      throw Error(concat("the input has no documents, so ", printable(target_.name),
                         " was left as it is. To empty it, give ", option("--out-mode", "replace")));
    }
  }
  if (out_.mode == Out::Mode::Guarded || out_.mode == Out::Mode::Replace) {
    return replaceCollection(runtime_, target_, *results, guard_ ? &*guard_ : nullptr);
  }
  const auto sort = [&](const Output& output) {
    sortingById().run(
        runtime_, [&](const PathSet&) { return Spool::source(results); }, output);
  };
  return mergeIntoCollection(runtime_, target_, *(terms_.inKeyOrder ? results : spooled(runtime_, "results", sort)),
                             out_.mode == Out::Mode::Reduce ? terms_.resume : Resume());
}

}  // namespace mapfold
