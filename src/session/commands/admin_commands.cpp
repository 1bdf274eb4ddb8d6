#include <algorithm>

#include "input/listing/files.hpp"
#include "mapfold/database.hpp"
#include "query/mongo/filter.hpp"
#include "session/codes.hpp"
#include "session/commands/commands.hpp"
#include "store/folder.hpp"
#include "store/renaming.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

OwnedValue success() { return object({{"ok", 1.0}}); }

bool exists(const Namespace& space) { return findCollection(space.folder, space.name).has_value(); }

void requireExisting(const Namespace& space) {
  if (!exists(space)) throw failure(Code::NamespaceNotFound, concat("ns does not exist: ", space.fullName()));
}

bool createIfMissing(const Call& call, const Namespace& space) {
  call.catalog.checkWritable();
  if (exists(space)) return false;
  bool created = false;
  call.catalog.change(space, call.runtime, [&](LiveCollection& live) { created = live.create(call.runtime); });
  return created;
}

uint64_t bytesOf(const fs::path& folder, const std::string& name) {
  const auto path = findCollection(folder, name);
  const auto file = path ? findInputFile(*path) : std::nullopt;
  return file ? file->size : 0;
}

struct Sizes {
  void add(const Call& call, const Namespace& space) {
    documents += scan(call, call.catalog.read(space, call.runtime), {});
    bytes += bytesOf(space.folder, space.name);
  }
  uint64_t scaled(const Call& call) const { return bytes / std::max<uint64_t>(call.fields.count("scale"), 1); }
  uint64_t average() const { return bytes / std::max<uint64_t>(documents, 1); }

  uint64_t documents = 0;
  uint64_t bytes = 0;
};

OwnedValue idIndex() { return object({{"v", 2}, {"key", object({{"_id", 1}})}, {"name", "_id_"}}); }

std::vector<OwnedValue> indexesOf(const Call& call, const Namespace& space) {
  std::vector<OwnedValue> all = {idIndex()};
  call.catalog.changeIndexes(space,
                             [&](std::vector<OwnedValue>& own) { all.insert(all.end(), own.begin(), own.end()); });
  return all;
}

/// Every query scans, so an index has nothing to do, unless it is there to refuse or remove documents.
OwnedValue checkedIndex(Value specification) {
  const Fields index(specification, "an index");
  index.required("key");
  if (index.object("key").size() == 0) throw refusal(Code::BadValue, "an index needs a field in its key");
  const bool isOnId = index["key"].size() == 1 && index["key"]["_id"].isNumber();
  if ((index.flag("unique") && !isOnId) || !index["expireAfterSeconds"].isNull()) {
    throw refusal(Code::CommandNotSupported,
                  index.flag("unique") ? "a unique index is not supported: make its fields the _id"
                                       : "a TTL index is not supported: remove old documents with deleteMany");
  }
  if (isOnId) return idIndex();
  index.text("name");
  std::vector<Field> fields = {{"v", 2}, {"key", index["key"]}, {"name", index["name"]}};
  for (const Field& field : specification.fields()) {
    if (!hasWord("v key name", field.name)) fields.push_back(field);
  }
  return Value::objectOf(fields);
}

}  // namespace

OwnedValue commands::create(const Call& call) {
  // These say how a server stores the collection.
  constexpr std::string_view kHarmless =
      "size max autoIndexId idIndex storageEngine indexOptionDefaults flags usePowerOf2Sizes noPadding validationLevel "
      "validationAction collation maxTimeMS comment writeConcern lsid $db $clusterTime $readPreference";
  const auto options = call.fields.all().fields().subspan(1);
  for (const auto& [name, value] : options) {
    const bool isOff = value.isNull() || value == false || value == 0 || (value.isObject() && value.size() == 0);
    if (isOff || hasWord(kHarmless, name)) continue;
    throw refusal(Code::CommandNotSupported,
                  concat("the option ", printable(shortened(name)), " is not supported: a collection is a plain file"));
  }
  const Namespace space = call.target();
  if (!createIfMissing(call, space) && !call.options.reduceSingleValues) {
    throw failure(Code::NamespaceExists, concat("a collection '", space.fullName(), "' already exists"));
  }
  return success();
}

OwnedValue commands::drop(const Call& call) {
  const Namespace space = call.target();
  if (!call.catalog.drop(space, call.runtime)) return success();
  return object({{"nIndexesWas", 1}, {"ns", space.fullName()}, {"ok", 1.0}});
}

OwnedValue commands::renameCollection(const Call& call) {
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

OwnedValue commands::dropDatabase(const Call& call) {
  call.catalog.checkWritable();
  for (const std::string& name : mapfold::listCollections(call.catalog.folderOf(call.database))) {
    call.catalog.drop(call.catalog.resolve(call.database, name), call.runtime);
  }
  return object({{"dropped", call.database}, {"ok", 1.0}});
}

OwnedValue commands::listCollections(const Call& call) {
  const Filter filter(call.fields.object("filter"));
  Cursors::Queue queue(call.cursors);
  Arena arena;
  for (const std::string& name : mapfold::listCollections(call.catalog.folderOf(call.database))) {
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

OwnedValue commands::listDatabases(const Call& call) {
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

OwnedValue commands::listIndexes(const Call& call) {
  const Namespace space = call.target();
  requireExisting(space);
  Cursors::Queue queue(call.cursors);
  for (const OwnedValue& index : indexesOf(call, space)) queue.add(index);
  return call.cursorReply(space.fullName(), std::move(queue));
}

OwnedValue commands::createIndexes(const Call& call) {
  constexpr size_t kMostIndexes = 64;
  const Namespace space = call.target();
  std::vector<OwnedValue> wanted;
  for (const Value index : call.fields.list("indexes")) wanted.push_back(checkedIndex(index));
  // Programs ask for their indexes as they start, and that changes no file.
  const bool created = !exists(space) && createIfMissing(call, space);
  size_t before = 1;
  size_t after = 1;
  call.catalog.changeIndexes(space, [&](std::vector<OwnedValue>& indexes) {
    before += indexes.size();
    for (const OwnedValue& index : wanted) {
      const auto isSame = [&](Value other) { return other["name"] == index["name"]; };
      if (index["name"] == "_id_" || std::ranges::any_of(indexes, isSame)) continue;
      if (indexes.size() + 1 == kMostIndexes) throw failure(Code::BadValue, "a collection has at most 64 indexes");
      indexes.push_back(index);
    }
    after += indexes.size();
  });
  return object({{"numIndexesBefore", before},
                 {"numIndexesAfter", after},
                 {"createdCollectionAutomatically", created},
                 {"ok", 1.0}});
}

OwnedValue commands::dropIndexes(const Call& call) {
  const Namespace space = call.target();
  const Value wanted = call.fields.required("index");
  requireExisting(space);
  const auto isWanted = [&](Value index) {
    return wanted == "*" || wanted == index["name"] || wanted == index["key"] ||
           (wanted.isArray() && std::ranges::count(wanted.elements(), index["name"]) != 0);
  };
  if (wanted != "*" && isWanted(view(idIndex()))) throw refusal(Code::InvalidOptions, "cannot drop the _id index");
  size_t before = 1;
  // One that the session does not know may be an earlier session's.
  call.catalog.changeIndexes(space, [&](std::vector<OwnedValue>& indexes) {
    before += indexes.size();
    std::erase_if(indexes, isWanted);
  });
  return object({{"nIndexesWas", before}, {"ok", 1.0}});
}

OwnedValue commands::collStats(const Call& call) {
  const Namespace space = call.target();
  Sizes sizes;
  sizes.add(call, space);
  return object({{"ns", space.fullName()},
                 {"size", sizes.scaled(call)},
                 {"count", sizes.documents},
                 {"avgObjSize", sizes.average()},
                 {"storageSize", sizes.scaled(call)},
                 {"capped", false},
                 {"nindexes", exists(space) ? indexesOf(call, space).size() : 0},
                 {"totalIndexSize", 0},
                 {"totalSize", sizes.scaled(call)},
                 {"indexSizes", Value::objectOf({})},
                 {"ok", 1.0}});
}

OwnedValue commands::dbStats(const Call& call) {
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
                 {"dataSize", sizes.scaled(call)},
                 {"storageSize", sizes.scaled(call)},
                 {"indexes", indexes},
                 {"indexSize", 0},
                 {"totalSize", sizes.scaled(call)},
                 {"ok", 1.0}});
}

OwnedValue commands::buildInfo(const Call& call) {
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

OwnedValue commands::ping(const Call& /*call*/) { return success(); }

}  // namespace mapfold
