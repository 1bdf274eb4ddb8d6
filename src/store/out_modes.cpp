#include "store/out_modes.hpp"

#include <array>

#include "engine/scan.hpp"
#include "engine/select.hpp"
#include "input/file_source.hpp"
#include "store/collection_data.hpp"
#include "store/collection_writer.hpp"
#include "value/key.hpp"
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

std::unique_ptr<Spool> readStored(const Runtime& runtime, const WriteTurn& turn, const Selection& selection) {
  auto spool = std::make_unique<Spool>(runtime, "");
  if (turn.exists()) select(runtime, *openStored(runtime, turn.file()), selection, spool->output());
  spool->finish();
  return spool;
}

class ShapeChecker final : public ScanWorker {
 public:
  void beginChunk(uint64_t /*ticket*/, const Locator& /*locator*/) override {}
  void endChunk() override {}
  void finish() override {}
  void take(const Document& document) override {
    if (document.size() == 2 && document["_id"].exists() && document["value"].exists()) return;
    throw Error(concat(document.place().toString(), ": this document is not a result, which has only _id and value"));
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
  const std::string remedy =
      "Choose another name, or give --out-mode replace, merge or reduce (in code, out: {replace: NAME}).";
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
    scan(runtime_, *openStored(runtime_, file), Filter(Value()), false,
         [](size_t /*workers*/) { return std::make_unique<ShapeChecker>(); });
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

void appendIdOrder(Value document, Buffer& key) {
  if (!document.isObject())
    throw Error(concat("results cannot be merged with ", describe(document), ", which is no object"));
  document["_id"].exists() ? void(appendKey(key, document["_id"])) : key.push(0);
}

uint64_t mergeIntoCollection(const Runtime& runtime, const CollectionName& target, const Spool& results,
                             const Resume& resume) {
  const WriteTurn turn(target.folder, target.name, runtime.interrupt);
  const auto stored = readStored(runtime, turn, {.order = appendIdOrder});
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

uint64_t appendToCollection(const Runtime& runtime, const CollectionName& target, std::span<const Value> documents) {
  const WriteTurn turn(target.folder, target.name, runtime.interrupt);
  const auto stored = readStored(runtime, turn, {});
  CollectionWriter writer(turn, runtime.interrupt);
  Spool::Cursor cursor(*stored);
  for (Value old = cursor.next(); old.exists(); old = cursor.next()) writer.keep(old);
  for (const Value document : documents) writer.keep(document);
  return writer.commit();
}

}  // namespace mapfold
