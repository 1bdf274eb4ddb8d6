#include <algorithm>

#include "api/collection_state.hpp"
#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "input/listing/find_file.hpp"
#include "mapfold/database.hpp"
#include "query/mongo/filter.hpp"
#include "session/commands/commands.hpp"
#include "session/commands/indexes.hpp"
#include "store/folder.hpp"
#include "store/renaming.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

OwnedValue success() { return object({{"ok", 1.0}}); }

uint64_t bytesOf(const fs::path& folder, const std::string& name) {
  const auto path = findCollection(folder, name);
  const auto file = path ? findInputFile(*path) : std::nullopt;
  return file ? file->size : 0;
}

struct Sizes {
  void add(const CommandCall& call, const Namespace& space) {
    documents += scan(call, call.catalog.read(space, call.runtime), {});
    bytes += bytesOf(space.folder, space.name);
  }
  uint64_t scaled(const Fields& options) const { return bytes / std::max<uint64_t>(options.count("scale"), 1); }
  uint64_t average() const { return bytes / std::max<uint64_t>(documents, 1); }

  uint64_t documents = 0;
  uint64_t bytes = 0;
};

OwnedValue storageOf(const CommandCall& call, const Namespace& space, const Fields& options) {
  Sizes sizes;
  sizes.add(call, space);
  return object({{"ns", space.fullName()},
                 {"size", sizes.scaled(options)},
                 {"count", sizes.documents},
                 {"avgObjSize", sizes.average()},
                 {"storageSize", sizes.scaled(options)},
                 {"capped", false},
                 {"nindexes", exists(space) ? indexesOf(call, space).size() : 0},
                 {"totalIndexSize", 0},
                 {"totalSize", sizes.scaled(options)},
                 {"indexSizes", Value::objectOf({})},
                 {"ok", 1.0}});
}

/// Of `create` and `collMod`. `harmless` has those that say how a server stores the collection.
void refuseCollectionOptions(const CommandCall& call, std::string_view harmless) {
  for (const auto& [name, value] : call.fields.all().fields().subspan(1)) {
    const bool isOff = value.isNull() || value == false || value == 0 || (value.isObject() && value.size() == 0);
    const bool isHarmless =
        name == "collation" ? isPlainCollation(value) : isListed(name, harmless) || isListed(name, kCommonFields);
    if (isOff || isHarmless) continue;
    call.catalog.refuseConstraint(
        call.target(), call.runtime,
        concat("the option ", printable(shortened(name)), " is not supported: a collection is a plain file"));
  }
}

}  // namespace

bool exists(const Namespace& space) { return findCollection(space.folder, space.name).has_value(); }

void requireExisting(const Namespace& space) {
  if (!exists(space)) throw failure(Code::NamespaceNotFound, concat("ns does not exist: ", space.fullName()));
}

bool createIfMissing(const CommandCall& call, const Namespace& space) {
  call.catalog.checkWritable();
  if (exists(space)) return false;
  bool created = false;
  call.catalog.change(space, call.runtime, [&](LiveCollection& live) { created = live.create(call.runtime); });
  return created;
}

OwnedValue commands::create(const CommandCall& call) {
  refuseCollectionOptions(
      call,
      "size max autoIndexId idIndex storageEngine indexOptionDefaults flags usePowerOf2Sizes noPadding "
      "validationLevel validationAction");
  const Namespace space = call.target();
  if (!createIfMissing(call, space) && !call.options.reduceSingleValues) {
    throw failure(Code::NamespaceExists, concat("a collection '", space.fullName(), "' already exists"));
  }
  return success();
}

OwnedValue commands::collMod(const CommandCall& call) {
  refuseCollectionOptions(call, "usePowerOf2Sizes noPadding validationLevel validationAction");
  requireExisting(call.target());
  return success();
}

OwnedValue commands::drop(const CommandCall& call) {
  const Namespace space = call.target();
  if (!call.catalog.drop(space, call.runtime)) return success();
  return object({{"nIndexesWas", 1}, {"ns", space.fullName()}, {"ok", 1.0}});
}

OwnedValue commands::renameCollection(const CommandCall& call) {
  const Namespace from = call.catalog.resolve(call.fields.text("renameCollection"));
  const Namespace to = call.catalog.resolve(call.fields.text("to"));
  call.catalog.checkChangeable(from);
  requireExisting(from);
  if (from.key() == to.key()) throw refusal(Code::IllegalOperation, "a collection cannot be renamed to itself");
  if (!moveCollection({from.folder, from.name}, {to.folder, to.name}, call.fields.flag("dropTarget"),
                      call.runtime.interrupt)) {
    throw failure(Code::NamespaceExists,
                  concat("the target ", to.fullName(), " exists: to replace it, give dropTarget"));
  }
  std::vector<OwnedValue> indexes;
  for (const Namespace& space : {from, to}) {
    call.catalog.noteWritten(space);
    call.catalog.changeIndexes(space, [&indexes](std::vector<OwnedValue>& own) { own.swap(indexes); });
  }
  return success();
}

void checkDropDatabase(const CommandCall& call) {
  call.catalog.checkWritable();
  if (call.fields["dropDatabase"] != 1) call.fields.refuse("dropDatabase", "1");
  if (!call.options.dbIsImplied) return;
  throw refusal(Code::IllegalOperation,
                concat("dropDatabase would delete every JSON and BSON file of the current folder: name the database's "
                       "folder with ",
                       option("Database::folder")));
}

OwnedValue commands::dropDatabase(const CommandCall& call) {
  checkDropDatabase(call);
  for (const std::string& name : mapfold::listCollections(call.catalog.folderOf(call.database))) {
    call.catalog.drop(call.catalog.resolve(call.database, name), call.runtime);
  }
  call.catalog.forgetConstraints(call.database);
  return object({{"dropped", call.database}, {"ok", 1.0}});
}

OwnedValue commands::listCollections(const CommandCall& call) {
  const Filter filter(call.fields.object("filter"));
  Cursors::Queue queue(call.cursors);
  Arena arena;
  const fs::path folder = call.catalog.folderOf(call.database);
  // Programs ask so whether a collection exists, which takes no listing to tell.
  const Value wanted = call.fields["filter"]["name"];
  std::vector<std::string> names;
  if (!wanted.isString() || liesInArchive(folder)) {
    names = mapfold::listCollections(folder);
  } else if (std::string name(wanted.bytes()); hasCollection(folder, name)) {
    names.push_back(std::move(name));
  }
  for (const std::string& name : names) {
    const OwnedValue entry = object({{"name", name},
                                     {"type", "collection"},
                                     {"options", Value::objectOf({})},
                                     {"info", object({{"readOnly", call.options.readOnly}})},
                                     {"idIndex", idIndex()}});
    if (!isUtf8(name) || !filter.matches(Document(entry), arena)) continue;
    queue.add(Value::objectOf(entry.fields().first(call.fields.flag("nameOnly") ? 2 : entry.size())));
  }
  return call.cursorReply(concat(call.database, ".$cmd.listCollections"), std::move(queue));
}

OwnedValue commands::listDatabases(const CommandCall& call) {
  const Filter filter(call.fields.object("filter"));
  const bool nameOnly = call.fields.flag("nameOnly");
  std::vector<OwnedValue> databases;
  int64_t total = 0;
  Arena arena;
  for (const std::string& name : call.catalog.databases()) {
    const fs::path folder = call.catalog.folderOf(name);
    const std::vector<std::string> collections = mapfold::listCollections(folder);
    int64_t bytes = 0;
    for (const std::string& collection : collections) bytes += static_cast<int64_t>(bytesOf(folder, collection));
    const OwnedValue entry =
        object({{"name", name}, {"sizeOnDisk", Value::fromBits(Type::Int64, bytes)}, {"empty", collections.empty()}});
    if (!isUtf8(name) || !filter.matches(Document(entry), arena)) continue;
    databases.emplace_back(Value::objectOf(entry.fields().first(nameOnly ? 1 : 3)));
    total += bytes;
  }
  const OwnedValue list = databases;
  if (nameOnly) return object({{"databases", list}, {"ok", 1.0}});
  return object({{"databases", list}, {"totalSize", Value::fromBits(Type::Int64, total)}, {"ok", 1.0}});
}

OwnedValue commands::collStats(const CommandCall& call) { return storageOf(call, call.target(), call.fields); }

Collection statisticsOf(const CommandCall& call, const Namespace& space, Value operand) {
  const Fields wanted = Fields(operand, "$collStats").allow({"storageStats count"});
  requireExisting(space);
  const bool withStorage = wanted.object("storageStats").exists();
  const Fields options(withStorage ? wanted["storageStats"] : Value::objectOf({}), "storageStats");
  const OwnedValue all = storageOf(call, space, options.allow({"scale"}));
  std::vector<Field> fields = {{"ns", all["ns"]}};
  if (withStorage) fields.emplace_back("storageStats", Value::objectOf(all.fields().subspan(1, all.size() - 2)));
  if (wanted.object("count").exists()) fields.emplace_back("count", all["count"]);
  auto spool = std::make_shared<Spool>(call.runtime, "$collStats");
  spool->add(Value::objectOf(fields));
  spool->finish();
  return collectionOf({.database = space.folder, .spool = std::move(spool)});
}

OwnedValue commands::dbStats(const CommandCall& call) {
  const std::vector<std::string> names = mapfold::listCollections(call.catalog.folderOf(call.database));
  Sizes sizes;
  size_t indexes = 0;
  for (const std::string& name : names) {
    const Namespace space = call.catalog.resolve(call.database, name);
    sizes.add(call, space);
    indexes += indexesOf(call, space).size();
  }
  return object({{"db", call.database},
                 {"collections", names.size()},
                 {"views", 0},
                 {"objects", sizes.documents},
                 {"avgObjSize", sizes.average()},
                 {"dataSize", sizes.scaled(call.fields)},
                 {"storageSize", sizes.scaled(call.fields)},
                 {"indexes", indexes},
                 {"indexSize", 0},
                 {"totalSize", sizes.scaled(call.fields)},
                 {"ok", 1.0}});
}

OwnedValue commands::buildInfo(const CommandCall& call) {
  const auto [major, minor] = call.options.reduceSingleValues ? std::pair(8, 0) : std::pair(4, 2);
  return object({{"version", concat(major, '.', minor, ".0")},
                 {"versionArray", array({major, minor, 0, 0})},
                 {"gitVersion", "mapfold"},
                 {"modules", Value::arrayOf({})},
                 {"javascriptEngine", "mozjs"},
                 {"bits", 64},
                 {"debug", false},
                 {"maxBsonObjectSize", Session::kMostBatchBytes},
                 {"ok", 1.0}});
}

OwnedValue commands::ping(const CommandCall& /*call*/) { return success(); }

}  // namespace mapfold
