#include "store/out_modes.hpp"

#include <array>
#include <optional>

#include "base/codes.hpp"
#include "engine/exec/pass.hpp"
#include "engine/plan/running.hpp"
#include "engine/stages/sort_stage.hpp"
#include "input/tables.hpp"
#include "store/collection_data.hpp"
#include "store/collection_editor.hpp"
#include "store/collection_writer.hpp"
#include "value/bson.hpp"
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

Value checkedObject(Value document) {
  if (document.isObject()) return document;
  throw Error(concat("results cannot be merged with ", describe(document), ", which is no object"));
}

/// `{_id, value, bytes}` for each stored document, in the order of `_id`.
std::unique_ptr<Spool> sortStored(const Runtime& runtime, const WriteTurn& turn) {
  const auto rows = std::make_shared<Spool>(runtime, "");
  const Content content(turn.file(), runtime.interrupt);
  DocumentWalk walk(content, content.start(), runtime.interrupt, runtime.maxDocumentBytes());
  for (Value document; (document = walk.next()).exists();) {
    std::vector<Field> row = {{"_id", checkedObject(document)["_id"]},
                              {"value", document["value"]},
                              {"bytes", Value::fromBytes(Type::Binary, walk.bytes())}};
    std::erase_if(row, [](const Field& field) { return !field.value.exists(); });
    rows->add(Value::objectOf(row));
  }
  rows->finish();
  auto sorted = std::make_unique<Spool>(runtime, "");
  runPlan(
      sortingById(), runtime, [&](const PathSet&) { return Spool::source(rows); }, sorted->output());
  sorted->finish();
  return sorted;
}

/// Puts results among the stored documents, or those of `sorted` in their places. Returns how many there then are.
/// None, with nothing changed, if they turn out not to be in order.
std::optional<uint64_t> mergeInOrder(const Runtime& runtime, const WriteTurn& turn, const Spool& results,
                                     const Resume& resume, const Spool* sorted) {
  CollectionEditor editor(turn, runtime.interrupt, runtime.maxDocumentBytes());
  std::optional<Spool::Cursor> rows;
  if (sorted != nullptr) rows.emplace(*sorted);
  Spool::Cursor cursor(results);
  Value fresh = cursor.next();
  uint64_t count = 0;
  Buffer encoded;
  const auto encode = [&](Value result) {
    encoded.clear();
    appendReadable(encoded, checkedResult(result),
                   editor.isBson() ? Output::Encoding::Bson : Output::Encoding::JsonLines);
    return encoded.view().substr(0, encoded.size() - (editor.isBson() ? 0 : 1));
  };
  OwnedValue last;
  bool lastMatched = false;
  for (Value old; (old = editor.next()).exists(); ++count) {
    if (rows) old = rows->next();
    const Value id = checkedObject(old)["_id"];
    if (last.exists() && (!id.exists() || id < last)) return std::nullopt;
    if (lastMatched && id == last) {
      throw Error(concat(turn.file().string(), " has the _id ", shortened(id.toString()),
                         " twice, so a result has no one place to go: remove one"));
    }
    last = id;
    for (; id.exists() && fresh.exists() && fresh["_id"] < id; fresh = cursor.next(), ++count)
      editor.put(encode(fresh));
    lastMatched = id.exists() && fresh.exists() && fresh["_id"] == id;
    if (!lastMatched) {
      editor.put(rows ? old["bytes"].bytes() : editor.bytes());
      continue;
    }
    editor.put(resume
                   ? encode(view(object(
                         {{"_id", id}, {"value", resume(checkedResult(fresh)["_id"], old["value"], fresh["value"])}})))
                   : encode(fresh));
    fresh = cursor.next();
  }
  for (; fresh.exists(); fresh = cursor.next(), ++count) editor.addBytes(encode(fresh));
  editor.commit();
  return count;
}

}  // namespace

Value withinLimit(Value document, size_t mostBytes) {
  if (mostBytes == 0 || !document.isObject()) return document;
  Buffer bson;
  appendBson(bson, document);
  if (bson.size() <= mostBytes) return document;
  throw failure(Code::BsonObjectTooLarge, concat("a document of ", bson.size(), " bytes is past the limit of ",
                                                 mostBytes >> 20, " MiB, so it was not changed or stored"));
}

void ReplaceGuard::check(const std::filesystem::path& file) {
  const struct stat status = openForReading(file).status();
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
    throw Error(concat("the output would replace other data: ", cause.substr(0, cause.find('\n')), "\n", remedy_));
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
    values[0] = checkedObject(document)["_id"].exists();
    values[1] = document["_id"];
  };
  Plan plan;
  plan.add(op::Sort{{.parts = {{}, {}}, .pick = pick}});
  return plan;
}

uint64_t mergeIntoCollection(const Runtime& runtime, const CollectionName& target, const Spool& results,
                             const Resume& resume) {
  const WriteTurn turn(target.folder, target.name, runtime.interrupt);
  // What an earlier job stored is in order already.
  if (const auto count = mergeInOrder(runtime, turn, results, resume, nullptr)) return *count;
  return mergeInOrder(runtime, turn, results, resume, sortStored(runtime, turn).get()).value();
}

}  // namespace mapfold
