#include "api/collection_state.hpp"
#include "api/map_reduce.hpp"
#include "api/rerun.hpp"
#include "api/steps.hpp"
#include "store/folder.hpp"
#include "store/folder_listing.hpp"
#include "store/live_collection.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

CollectionName storedName(const CollectionData& data) {
  if (data.name.empty()) throw Error::usage("only a collection from Database::collection can be changed");
  return {data.database, data.name};
}

fs::path locateInput(const fs::path& folder, const std::string& input) {
  std::error_code unknown;
  if (input == "-") return input;
  const bool isPath = fs::exists(input, unknown);
  // Listing the database is needless, and may be forbidden, when the input is plainly a file's name.
  if (!isCollectionName(input) || (isPath && fs::path(input).has_extension())) return input;
  const auto collection = findCollection(folder, input);
  if (isPath && collection) {
    throw Error::usage(concat(input, " could be ./", input, " or the collection in ", collection->string(),
                              ": write one of those paths"));
  }
  if (isPath || collection) return collection.value_or(input);
  if (fs::exists(folder / input, unknown)) return folder / input;
  const std::string nearest = suggestCollection(folder, FileName(input).collection);
  throw Error(
      concat("there is no file or collection named ", input, folder == "." ? "" : " in " + folder.string(), nearest));
}

}  // namespace

Collection::Collection() : data_(std::make_shared<State>()) {}

Collection Collection::files(std::vector<fs::path> paths, ReadOptions read) {
  return collectionOf({.paths = std::move(paths), .read = std::move(read)});
}

Collection Collection::of(const Json& documents, std::string name) {
  if (!documents.is_array()) throw Error::usage("Collection::of takes an array of documents");
  CollectionBuilder builder(std::move(name));
  for (const Json& document : documents) builder.add(document);
  return builder.finish();
}

Collection Collection::ofLines(std::string_view text, std::string name) {
  return CollectionBuilder(std::move(name)).addLines(text).finish();
}

Response Collection::mapReduce(Map map, Reduce reduce, const Options& options) const {
  PlanIdentity identity = identityOf(map, reduce, options);
  Job job = mapReduceJob(JobSpec::of(std::move(map), std::move(reduce), options));
  job.cache = options.cache;
  job.identity = std::move(identity);
  job.follow = options.follow;
  return runAsAsked(job, *data_);
}

std::string Collection::explain(Map map, Reduce reduce, const Options& options) const {
  return mapReduceJob(JobSpec::of(std::move(map), std::move(reduce), options)).explain(*data_);
}

std::string Collection::explainFind(const FindOptions& options) const { return findJob(options, {}).explain(*data_); }

Collection Collection::find(const FindOptions& options, Skipped* skipped) const {
  const Response response = runAsAsked(findJob(options, {}), *data_);
  if (skipped != nullptr) *skipped = response.skipped;
  return response.results;
}

uint64_t Collection::count(const FindOptions& options) const {
  return runAsAsked(findJob(options, Output()), *data_).counts.output;
}

std::optional<uint64_t> Collection::knownSize() const {
  return data_->spool != nullptr ? std::optional(data_->spool->size()) : std::nullopt;
}

Skipped Collection::forEach(const std::function<void(const Document&)>& visit, const FindOptions& options) const {
  return runAsAsked(findJob(options, visiting(std::cref(visit))), *data_).skipped;
}

Skipped Collection::writeLines(const LineWriter& writer, const FindOptions& options) const {
  return runAsAsked(findJob(options, linesTo(std::cref(writer))), *data_).skipped;
}

Skipped Collection::writeArray(const LineWriter& writer, const FindOptions& options) const {
  std::string text;
  char separator = '[';
  const auto commasForLineEnds = [&](std::string_view lines) {
    text.assign(separator != '\0' ? 1 : 0, separator).append(lines);
    separator = text.ends_with('\n') ? ',' : '\0';
    if (separator != '\0') text.pop_back();
    std::ranges::replace(text, '\n', ',');
    writer(text);
  };
  Skipped skipped = writeLines(commasForLineEnds, options);
  writer(separator == '[' ? "[]" : "]");
  return skipped;
}

Json Collection::toJson() const {
  Json documents = Json::array();
  forEach([&](const Document& document) { documents.push_back(mapfold::toJson(document)); });
  return documents;
}

OwnedValue Collection::lookup(const ValueArgument& key) const {
  const Value id = key.exists() ? Value(key) : Value(nullptr);
  if (data_->spool != nullptr) return data_->spool->lookUp(id);
  OwnedValue found;
  const auto keep = [&](const Document& document) {
    if (!found.exists() && document["_id"] == id) found = document;
  };
  Job job({}, Strictness());
  addSelection(job.plan, {.query = object({{"_id", object({{"$eq", id}})}})});
  job.sink = {.output = visiting(keep)};
  job.run(*data_);
  return found;
}

void Collection::insert(const Json& documents) const {
  const OwnedValue parsed = toValue(documents);
  const std::span<const Value> list =
      parsed.isArray() ? parsed.elements() : std::span<const Value>(static_cast<const Value*>(&parsed), 1);
  for (const Value document : list) {
    if (!document.isObject()) throw Error::usage(concat("insert takes objects, not ", describe(document)));
  }
  if (!data_->read.records.empty()) throw Error::usage("insert cannot write into a wrapped array");
  const auto [folder, name] = storedName(*data_);
  appendDocuments(Runtime({}), folder, name, list);
}

bool Collection::drop() const {
  const auto [folder, name] = storedName(*data_);
  return dropCollection(Runtime({}), folder, name);
}

void Response::write(const LineWriter& writer) const {
  if (collection.empty()) {
    writer("{\"results\":");
    results.writeArray(writer);
  } else {
    writer("{\"result\":" + Value(collection).toString());
  }
  std::vector<Field> countFields = {
      {"input", counts.input}, {"emit", counts.emit}, {"reduce", counts.reduce}, {"output", counts.output}};
  if (skipped.count != 0) countFields.push_back({"skipped", skipped.count});
  std::vector<Field> counterFields;
  for (const auto& [name, amount] : counters) counterFields.push_back({name, amount});
  writer(concat(",\"timeMillis\":", timeMillis, ",\"counts\":", Value::objectOf(countFields).toString(),
                ",\"counters\":", Value::objectOf(counterFields).toString(), ",\"ok\":1}"));
}

Json Response::toJson() const {
  Response summary = *this;
  summary.results = {};
  std::string text;
  summary.write([&](std::string_view piece) { text += piece; });
  Json response = Json::parse(text);
  if (collection.empty()) response["results"] = results.toJson();
  return response;
}

std::vector<std::string> Database::list() const { return listCollections(folder_); }

Collection Database::collection(const std::string& name, ReadOptions read) const {
  checkCollectionName(name);
  return collectionOf({.database = folder_, .name = name, .read = std::move(read)});
}

Collection Database::open(const std::vector<std::string>& inputs, ReadOptions read) const {
  CollectionData data{.database = folder_, .read = std::move(read)};
  for (const std::string& input : inputs) data.paths.push_back(locateInput(folder_, input));
  return collectionOf(std::move(data));
}

}  // namespace mapfold
