#include "store/out_modes.hpp"

#include <array>

#include "base/option_names.hpp"
#include "engine/exec/pass.hpp"
#include "engine/stages/sort_stage.hpp"
#include "input/file_source.hpp"
#include "store/collection_data.hpp"
#include "store/collection_writer.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

/// With no progress reports, which are about the job's input.
std::unique_ptr<Source> openStored(const Runtime& runtime, const std::filesystem::path& file) {
  const CollectionData stored{.paths = {file}};
  ScanSettings settings = stored.scanSettings(runtime);
  settings.progress = nullptr;
  return openFiles(stored.files(runtime), std::move(settings));
}

std::unique_ptr<Spool> readStored(const Runtime& runtime, const WriteTurn& turn, const Plan& plan) {
  auto spool = std::make_unique<Spool>(runtime, "");
  if (turn.exists())
    plan.run(
        runtime, [&](const PathSet&) { return openStored(runtime, turn.file()); }, spool->output());
  spool->finish();
  return spool;
}

class ShapeChecker final : public ScanWorker {
 public:
  void take(const Batch& batch) override {
    for (const size_t row : batch.rows) {
      const Document document = batch.document(row);
      if (document.size() == 2 && document["_id"].exists() && document["value"].exists()) continue;
      throw Error(concat(document.place().toString(), ": this document is not a result, which has only _id and value"));
    }
  }
};

Value checkedResult(Value result) {
  if (result["_id"].isArray()) {
    throw Error(concat("the key ", shortened(result["_id"].toString()),
                       " is an array, which the _id of a collection cannot be: emit an object, such as {a: x, b: y}"));
  }
  return result;
}

bool sameFile(const struct stat& left, const struct stat& right) {
  return left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

}  // namespace

void ReplaceGuard::check(const std::filesystem::path& file) {
  const std::string remedy = concat("Choose another name, or give ", option("--out-mode", "replace"),
                                    ", merge or reduce (in a command, out: {replace: NAME}).");
  const struct stat status = openForReading(file).status();
  for (const InputFile& input : inputs_) {
    struct stat other {};
    const bool known = (input.path == "-" ? ::fstat(0, &other) : ::stat(input.path.c_str(), &other)) == 0;
    if (known && sameFile(status, other))
      throw Error::usage(concat("the output would replace its input ", file.string(), ". ", remedy));
  }
  if (sameFile(status, checked_) && status.st_ctim.tv_sec == checked_.st_ctim.tv_sec &&
      status.st_ctim.tv_nsec == checked_.st_ctim.tv_nsec) {
    return;
  }
  try {
    PlanRun run(runtime_, 0);
    scan(run, *openStored(runtime_, file), [](size_t /*workers*/) { return std::make_unique<ShapeChecker>(); });
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Cancelled) throw;
    const std::string_view cause = error.what();
    throw Error(concat("the output would replace other data: ", cause.substr(0, cause.find('\n')), "\n", remedy));
  }
  checked_ = status;
}

uint64_t replaceCollection(const Runtime& runtime, const CollectionName& target, const Spool& results,
                           ReplaceGuard* guard) {
  const WriteTurn turn(target.folder, target.name, runtime.interrupt);
  if (guard != nullptr && turn.exists()) guard->check(turn.file());
  CollectionWriter writer(turn, runtime.interrupt);
  Spool::Cursor cursor(results);
  for (Value result = cursor.next(); result.exists(); result = cursor.next()) writer.add(checkedResult(result));
  return writer.commit();
}

Plan sortingById() {
  const auto pick = [](Value document, Value* values) {
    if (!document.isObject())
      throw Error(concat("results cannot be merged with ", describe(document), ", which is no object"));
    values[0] = document["_id"].exists();
    values[1] = document["_id"];
  };
  Plan plan;
  plan.add(sortStage({.parts = {{}, {}}, .pick = pick}));
  return plan;
}

uint64_t mergeIntoCollection(const Runtime& runtime, const CollectionName& target, const Spool& results,
                             const Resume& resume) {
  const WriteTurn turn(target.folder, target.name, runtime.interrupt);
  const auto stored = readStored(runtime, turn, sortingById());
  CollectionWriter writer(turn, runtime.interrupt);
  Spool::Cursor oldCursor(*stored);
  Spool::Cursor newCursor(results);
  Value old = oldCursor.next();
  for (Value fresh = newCursor.next(); fresh.exists(); fresh = newCursor.next()) {
    const Value key = checkedResult(fresh)["_id"];
    for (; old.exists() && (!old["_id"].exists() || old["_id"] < key); old = oldCursor.next()) writer.keep(old);
    const auto matches = [&] { return old.exists() && old["_id"] == key; };
    if (resume && matches()) {
      const OwnedValue value = resume(key, old["value"], fresh["value"]);
      const std::array<Field, 2> fields = {{{"_id", old["_id"]}, {"value", value}}};
      writer.add(Value::objectOf(fields));
    } else {
      writer.add(fresh);
    }
    if (!matches()) continue;
    old = oldCursor.next();
    if (matches())
      throw Error(concat(turn.file().string(), " has the _id ", shortened(key.toString()),
                         " twice, so a result has no one place to go: remove one"));
  }
  for (; old.exists(); old = oldCursor.next()) writer.keep(old);
  return writer.commit();
}

}  // namespace mapfold
