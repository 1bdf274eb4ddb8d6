#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/scratch_folder.hpp"
#include "mapfold/session.hpp"
#include "store/live_collection.hpp"

namespace mapfold {

class Collection;

/// A collection of a session's database, which need not exist.
struct Namespace {
  std::string fullName() const { return database + '.' + name; }
  /// The same for every spelling of the database.
  std::string key() const { return folder.native() + '/' + name; }

  std::string database;
  std::string name;
  std::filesystem::path folder;
};

/// A session's databases and collections. Any thread may use it.
class Catalog {
 public:
  /// Both must outlive it.
  Catalog(const SessionOptions& options, Allowance& allowance);

  const std::string& firstDatabase() const { return firstDatabase_; }
  bool isTemporary() const { return scratch_.has_value(); }
  /// Those that have a collection.
  std::vector<std::string> databases() const;
  /// These throw for a name that the session may not use.
  std::filesystem::path folderOf(std::string_view database) const;
  Namespace resolve(std::string_view database, const std::string& name) const;
  /// Of "database.collection".
  Namespace resolve(const std::string& fullName) const;

  /// Empty if it does not exist. Where that looks like a slip, `runtime` gets a note.
  Collection read(const Namespace& space, const Runtime& runtime);
  /// As `read`, but unless the options say otherwise, one that is missing and that the session has not dropped is an
  /// error.
  Collection jobInput(const Namespace& space, const Runtime& runtime);
  /// One that exists, with none of the session's read options.
  Collection readPlainly(const Namespace& space) const;
  /// See `LiveCollection::lookUp`.
  std::optional<std::vector<OwnedValue>> lookUp(const Namespace& space, const Runtime& runtime,
                                                std::span<const Value> ids);

  /// Throws if the session is read-only.
  void checkWritable() const;
  /// Throws if a job may not store its results in the collection.
  void checkTarget(const Namespace& space);
  /// Throws if single documents cannot be put into the collection as it is.
  void checkChangeable(const Namespace& space);
  /// Runs `action` while no other thread has the collection's `LiveCollection`.
  void change(const Namespace& space, const Runtime& runtime, const std::function<void(LiveCollection&)>& action);
  /// Before a write command's reply: syncs what the options ask for, once for all of its writes.
  void acknowledge(const Namespace& space, const Runtime& runtime);
  /// False if there was no such collection.
  bool drop(const Namespace& space, const Runtime& runtime);
  /// From now on, the session's read options say nothing about the collection.
  void noteWritten(const Namespace& space);

  /// Throws `why`. A program may pass over that and rely on its constraint, so the collection takes no more writes
  /// until it is dropped, and `runtime` gets a note.
  [[noreturn]] void refuseConstraint(const Namespace& space, const Runtime& runtime, const std::string& why);
  /// For a database that was dropped.
  void forgetConstraints(std::string_view database);

  /// Indexes are not built, but the session remembers that it was asked for them.
  void changeIndexes(const Namespace& space, const std::function<void(std::vector<OwnedValue>&)>& action);

  /// Settles all collections, or only those that have been idle for longer than that would take.
  void settle(bool onlyIdle);

 private:
  using Clock = std::chrono::steady_clock;
  struct Held;

  Collection handleFor(const Namespace& space, ReadOptions read) const;
  bool isWritten(const Namespace& space) const;
  bool readsPlainly(const Namespace& space) const;
  /// Why the collection cannot be changed, nor looked into by its `_id`. Empty if it can.
  std::string obstacleTo(const Namespace& space);
  std::string hintForMissing(const Namespace& space) const;
  std::shared_ptr<Held> wake(const Namespace& space);
  void hold(const Namespace& space, const Runtime& runtime, const std::function<void(LiveCollection&)>& action);

  const SessionOptions& options_;
  Allowance& allowance_;
  std::optional<ScratchFolder> scratch_;
  std::string firstDatabase_;

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Held>> held_;
  /// Those that may have files open, with the last used at the end.
  std::vector<decltype(held_)::iterator> awake_;
  std::set<std::string> written_;
  std::set<std::string> noted_;
  std::map<std::string, std::string> obstacles_;
  /// Why each collection's constraint was refused.
  std::map<std::string, std::string> unmet_;
  std::map<std::string, std::vector<OwnedValue>> indexes_;
};

}  // namespace mapfold
