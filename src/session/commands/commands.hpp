#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.hpp"
#include "session/catalog.hpp"
#include "session/cursors.hpp"
#include "session/fields.hpp"

namespace mapfold {

struct Response;

/// One command as it runs.
struct CommandCall {
  /// Documents, where the command names no number.
  static constexpr uint64_t kFirstBatch = 101;

  /// The collection that the command's first field names.
  Namespace target() const { return catalog.resolve(database, fields.text(fields.all().fields()[0].name)); }
  /// An empty `other` is the command's database.
  Namespace resolve(const std::string& other, const std::string& name) const {
    return catalog.resolve(other.empty() ? database : other, name);
  }
  /// For a batch of at most so many documents.
  Cursors::Limits limits(uint64_t documents) const;
  // The first batch, and the reply, of a command that takes `cursor: {batchSize}`.
  Cursors::Limits firstLimits() const;
  OwnedValue cursorReply(const std::string& name, Cursors::Queue queue) const;
  /// The field of a reply that holds results: an array under `name`, or a cursor if the command has that field.
  std::pair<std::string_view, OwnedValue> resultsField(std::string_view name, Cursors::Queue queue,
                                                       std::string_view remedy) const;
  void report(const Skipped& skipped) const;
  /// The same call with other parts.
  CommandCall with(const Fields& command, const Execution& its, Runtime& running) const {
    return {options, catalog, cursors, database, command, its, running, seed, readsToEnd};
  }

  const SessionOptions& options;
  Catalog& catalog;
  Cursors& cursors;
  std::string_view database;
  Fields fields;
  const Execution& execution;
  Runtime& runtime;
  /// The session's next.
  std::atomic<uint64_t>& seed;
  /// All of a cursor is wanted at once.
  bool readsToEnd = false;
};

/// Each gives its reply, or throws.
namespace commands {

OwnedValue find(const CommandCall& call);
OwnedValue getMore(const CommandCall& call);
OwnedValue killCursors(const CommandCall& call);
OwnedValue count(const CommandCall& call);
OwnedValue distinct(const CommandCall& call);
OwnedValue aggregate(const CommandCall& call);
OwnedValue mapReduce(const CommandCall& call);
OwnedValue explain(const CommandCall& call);

OwnedValue insert(const CommandCall& call);
OwnedValue update(const CommandCall& call);
OwnedValue remove(const CommandCall& call);
OwnedValue findAndModify(const CommandCall& call);

OwnedValue create(const CommandCall& call);
OwnedValue collMod(const CommandCall& call);
OwnedValue drop(const CommandCall& call);
OwnedValue renameCollection(const CommandCall& call);
OwnedValue dropDatabase(const CommandCall& call);
OwnedValue listCollections(const CommandCall& call);
OwnedValue listDatabases(const CommandCall& call);
OwnedValue listIndexes(const CommandCall& call);
OwnedValue createIndexes(const CommandCall& call);
OwnedValue dropIndexes(const CommandCall& call);
OwnedValue collStats(const CommandCall& call);
OwnedValue dbStats(const CommandCall& call);
OwnedValue buildInfo(const CommandCall& call);
OwnedValue ping(const CommandCall& call);

}  // namespace commands

/// Throws unless it is a known command with known fields.
Fields checkedCommand(Value command);

/// A mapReduce command, with its results still in a collection.
Response runMapReduce(const CommandCall& call);
/// These throw what they can of what their commands would throw, and read no document.
void checkMapReduce(const CommandCall& call);
void checkAggregate(const CommandCall& call);
void checkDropDatabase(const CommandCall& call);

struct Search {
  Value query{};
  Value sort{};
  uint64_t skip = 0;
  uint64_t limit = 0;
  Value projection{};
};

using TakeResult = std::function<void(Value)>;

/// Scans a collection, and returns how many documents it chose. They go to `take`, if there is one.
uint64_t scan(const CommandCall& call, const Collection& collection, const Search& search, const TakeResult& take = {});

void forEach(const CommandCall& call, const Collection& collection, TakeResult take);
/// The documents of system.js, as an object of their values.
OwnedValue storedFunctions(const CommandCall& call);

bool exists(const Namespace& space);
void requireExisting(const Namespace& space);
/// False if it exists.
bool createIfMissing(const CommandCall& call, const Namespace& space);

Value newObjectId(Arena& arena);
/// The `_id`s of which a document must have one to match the query. None if the query does not say, or names many.
std::vector<Value> idsOf(Value query);
/// What `scan` would give, through the index of `_id`. None where it takes a scan to tell.
std::optional<std::vector<OwnedValue>> findByIds(const CommandCall& call, const Namespace& space, const Search& search);

/// The one document that the stage `$collStats` gives.
Collection statisticsOf(const CommandCall& call, const Namespace& space, Value operand);

}  // namespace mapfold
