#include "api/aggregate.hpp"

#include "api/collection_state.hpp"
#include "api/delivery.hpp"
#include "api/selection.hpp"
#include "base/option_names.hpp"
#include "store/folder.hpp"

namespace mapfold {
namespace {

OwnedValue parsed(std::string_view flag, const Json& json) {
  OwnedValue value = toValue(json);
  return value.isString() ? parseOption(flag, value.bytes()) : value;
}

void refuseOtherDatabase(const std::filesystem::path& folder, const std::string& database) {
  if (database.empty() || std::filesystem::weakly_canonical(folder).filename() == database) return;
  throw Error::usage(concat("it names the database ", printable(database), ", but only ",
                            option("--db", folder.string()), " is open: give the collection's name alone"));
}

}  // namespace

pipeline::Terms termsOf(const std::filesystem::path& folder, const AggregateOptions& options,
                        const ReadOptions& input) {
  // Keys can only match if the other side's columns can be given types too.
  const ReadOptions other{.types = input.types, .decimal = input.decimal};
  const auto read = [folder, other, lenient = options.lenient](const std::string& database, const std::string& name) {
    refuseOtherDatabase(folder, database);
    if (name == "-") throw Error::usage("only the pipeline's own input can be standard input");
    std::error_code unknown;
    const bool isCollection = isCollectionName(name) && findCollection(folder, name);
    if (isCollection) return CollectionData{.database = folder, .name = name};
    const bool isFile = std::filesystem::exists(name, unknown) || std::filesystem::exists(folder / name, unknown);
    return lenient && !isFile ? CollectionData() : dataOf(Database(folder).open({name}, other));
  };
  const auto write = [folder](const std::string& database, const std::string& name) {
    refuseOtherDatabase(folder, database);
    if (!findCollection(folder, name) && (FileName(name).isCollection() || name.ends_with(".csv"))) {
      throw Error::usage(
          concat("it takes a collection's name, with no extension: ", printable(FileName(name).collection)));
    }
    return CollectionName{folder, name};
  };
  return {.let = parsed("--let", options.let),
          .lenient = options.lenient,
          .registry = options.registry,
          .execution = options.execution,
          .read = read,
          .write = write};
}

OwnedValue stagesOf(const Json& pipeline) { return parsed("--pipeline", pipeline); }

Response respond(const pipeline::Aggregation& aggregation, const std::filesystem::path& folder,
                 const LineWriter& writer, const pipeline::Aggregation::Produce& run) {
  const Out out = writer ? Out::lines(writer) : Out();
  Response response = Delivery(aggregation.runtime(), out, folder, {}, {}).deliver(run);
  response.counts = {.output = response.counts.output};
  if (const CollectionName* target = aggregation.target()) {
    response.collection = target->name;
    response.results = Database(target->folder).collection(target->name);
  }
  return response;
}

Response Collection::aggregate(const Json& pipeline, const AggregateOptions& options) const {
  pipeline::Aggregation aggregation(view(stagesOf(pipeline)), termsOf(data_->database, options, data_->read));
  return respond(aggregation, data_->database, options.writer,
                 [&](const Output& output) { return aggregation.run(*data_, output); });
}

}  // namespace mapfold
