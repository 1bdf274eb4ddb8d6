#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "mapfold/execution.hpp"
#include "mapfold/skipped.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

class Registry;

struct SessionOptions {
  /// The folder of the one database. With neither this nor `root`, databases are temporary, and go with the session.
  std::filesystem::path db{};
  /// What commands call `db`. Any other name is refused. Empty: the folder's name.
  std::string databaseName{};
  /// A folder with a folder for each database, as mongodump writes it.
  std::filesystem::path root{};

  /// Refuses every command that would change a collection.
  bool readOnly = false;
  /// Beside `db`, lets commands name another database by its folder's path.
  bool allowsPaths = false;
  /// Syncs each write to the disk before its reply. Otherwise a write outlives the process at once, and a power cut
  /// once the session has settled, which is many times faster.
  bool syncEachWrite = true;
  /// As in MongoDB. Otherwise mapReduce refuses an input that does not exist and that the session has not dropped.
  bool missingInputIsEmpty = true;
  /// False passes over reduce for a key with one value, and allows `$where` in the query of a mapReduce, as
  /// servers before 4.4 did.
  bool reduceSingleValues = true;
  /// Whole numbers from a job's JavaScript are doubles, as in MongoDB, which typed clients need. Otherwise those that
  /// fit are ints.
  bool onlyDoubles = false;

  /// For the collections that the session has not written itself.
  ReadOptions read{};
  /// Told of the lines that `read.skipBad` passed over, after each command that read any.
  std::function<void(const Skipped&)> skipped{};
  /// Resolves `{$functor: "name"}` where a command takes a function. Null: the built-ins.
  const Registry* registry = nullptr;

  /// Between commands, cursors and the indexes of `_id` hold an eighth of its `memory` in all, and the rest in its
  /// `tempDir`. It also runs the commands that bring no `Execution` of their own.
  Execution execution{};
  /// A command that would open one more is refused. Zero: no limit.
  size_t mostCursors = 10000;
  /// A cursor that is not read for this long is closed. Zero: never.
  std::chrono::milliseconds cursorIdleTime = std::chrono::minutes(10);
  /// Writes refuse a document that is larger than this as BSON, as does `findAndModify` for the one in its
  /// reply. Zero: no limit but that of the memory.
  size_t mostDocumentBytes = 0;
  /// Nobody chose `db`, which is only a default. So `dropDatabase`, which names no file, is refused.
  bool dbIsImplied = false;
  /// For `$rand`, `$sampleRate` and `$sample`. Each command that has one draws anew.
  uint64_t seed = 0;
};

/// Runs MongoDB's command documents on folders, and answers as MongoDB does. Any number of threads may share one, and
/// any of them may continue a cursor.
class Session {
 public:
  /// The most that one batch of a cursor, or the results of an inline mapReduce, take as BSON.
  static constexpr size_t kMostBatchBytes = 16 << 20;

  explicit Session(SessionOptions options = {});
  Session(const Session&) = delete;
  /// Settles, but cannot report a failure to.
  ~Session();

  /// That of `SessionOptions::db`, or else "test".
  const std::string& databaseName() const;

  /// The reply, with exact BSON types. A failure is a reply too: see `errorReply`. Nothing of the arguments is kept.
  OwnedValue run(std::string_view database, Value command, const Execution& execution);
  OwnedValue run(std::string_view database, Value command);

  /// Runs a command, or an array of them as steps, and writes each reply as a line of relaxed Extended JSON, with all
  /// of its cursor or its inline results, of any size. The first failure, that of one write too, is thrown.
  void write(std::string_view database, Value commands, const std::function<void(std::string_view)>& writer);

  /// Syncs all writes, and brings them into the collections' own files, for other programs to read.
  void settle();
  /// For a session that lives long, every second or so: closes idle cursors, and settles idle collections.
  void tidy();

  class State;

 private:
  std::unique_ptr<State> state_;
};

/// `{ok: 0, errmsg, code, codeName}`
OwnedValue errorReply(const Error& error);

}  // namespace mapfold
