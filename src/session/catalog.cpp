#include "session/catalog.hpp"

#include <algorithm>

#include "api/collection_state.hpp"
#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "input/listing/dump_metadata.hpp"
#include "mapfold/database.hpp"
#include "store/document_walk.hpp"
#include "store/folder.hpp"
#include "store/folder_listing.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

/// Collections that are being written, of which each has about five descriptors open.
constexpr size_t kMostAwake = 64;
/// Of the names that are remembered only to save work or a repeated note.
constexpr size_t kMostRemembered = 1000;

std::string nameOfFolder(const fs::path& folder) {
  const fs::path normal =
      fs::absolute(liesInArchive(folder) ? FolderListing::of(folder)->folder : folder).lexically_normal();
  const std::string name = (normal.has_filename() ? normal : normal.parent_path()).filename();
  return name.empty() ? "test" : name;
}

/// What a dump's metadata asks of writes to a .bson file.
std::string ruleForWrites(const fs::path& file) {
  const auto beside = findDumpMetadata(file.parent_path(), FileName(file).collection);
  if (!beside) return "";
  const Interrupt never({});
  const Content content(beside->file, never);
  const OwnedValue metadata = DocumentWalk(content, content.start(), never, kMaxDocumentBytes).next();
  const Value indexes = metadata["indexes"].isArray() ? metadata["indexes"] : Value();
  const auto isUnique = [](Value index) { return index["unique"] == true && index["name"] != "_id_"; };
  const char* rule = beside->hasCollation                                ? "has a collation"
                     : metadata.at("options.capped") == true             ? "is capped"
                     : metadata.at("options.validator").size() != 0      ? "has a validator"
                     : std::ranges::any_of(indexes.elements(), isUnique) ? "has a unique index"
                                                                         : nullptr;
  if (rule == nullptr) return "";
  return concat(rule, ", which is not supported: to change it as a plain collection, move ", beside->file.string(),
                " away");
}

}  // namespace

struct Catalog::Held {
  Held(const Namespace& space, Allowance& allowance, bool readOnly)
      : collection(space.folder, space.name, allowance, readOnly) {}

  std::timed_mutex mutex;
  LiveCollection collection;
  Clock::time_point used;
};

Catalog::Catalog(const SessionOptions& options, Allowance& allowance)
    : options_(options), allowance_(allowance), firstDatabase_(options.databaseName) {
  if (!options.db.empty() && !options.root.empty()) {
    throw Error::usage(concat("give ", option("Database::folder"), " for one database or ",
                              option("SessionOptions::root"), " for many, not both"));
  }
  if (!options.root.empty() && !isFolderOrArchive(options.root)) {
    throw Error::usage(concat(option("SessionOptions::root", options.root.string()), " is not a folder"));
  }
  if (options.db.empty() && options.root.empty()) scratch_.emplace(allowance.folder());
  if (firstDatabase_.empty()) firstDatabase_ = options.db.empty() ? "test" : nameOfFolder(options.db);
}

std::vector<std::string> Catalog::databases() const {
  if (!options_.db.empty()) return {firstDatabase_};
  std::vector<std::string> names = listDatabases(scratch_ ? scratch_->path() : options_.root);
  std::erase_if(names, [this](const std::string& name) {
    return !isCollectionName(name) || listCollections(folderOf(name)).empty();
  });
  return names;
}

fs::path Catalog::folderOf(std::string_view database) const {
  const std::string name(database);
  if (!options_.db.empty() && name == firstDatabase_) return options_.db;
  if (!options_.db.empty() && options_.allowsPaths && !name.empty()) return name;
  const std::string shown = printable(shortened(name));
  if (!isCollectionName(name)) {
    throw refusal(Code::InvalidNamespace,
                  concat('"', shown, "\" cannot name a database: a name has no slash and no leading dot"));
  }
  if (options_.db.empty()) return (scratch_ ? scratch_->path() : options_.root) / name;
  throw failure(Code::InvalidNamespace,
                concat("there is no database ", shown, ", only ", firstDatabase_, ": if the folder is ", shown,
                       ", give ", option("SessionOptions::databaseName", shown),
                       "; for a folder of several databases, give ", option("SessionOptions::root")));
}

Namespace Catalog::resolve(std::string_view database, const std::string& name) const {
  try {
    checkCollectionName(name);
  } catch (const Error& error) {
    throw refusal(Code::InvalidNamespace, printable(error.what()));
  }
  return {std::string(database), name, folderOf(database)};
}

Namespace Catalog::resolve(const std::string& fullName) const {
  // A folder's name may have a dot.
  const size_t dot = fullName.starts_with(firstDatabase_ + '.') ? firstDatabase_.size() : fullName.find('.');
  if (dot == std::string::npos) {
    throw refusal(Code::InvalidNamespace, concat("write ", printable(shortened(fullName)), " as DATABASE.COLLECTION"));
  }
  return resolve(fullName.substr(0, dot), fullName.substr(dot + 1));
}

bool Catalog::isWritten(const Namespace& space) const {
  const std::lock_guard lock(mutex_);
  return written_.contains(space.key());
}

void Catalog::noteWritten(const Namespace& space) {
  const std::lock_guard lock(mutex_);
  written_.insert(space.key());
  obstacles_.erase(space.key());
}

bool Catalog::readsPlainly(const Namespace& space) const {
  const ReadOptions& read = options_.read;
  return (read.format == InputFormat::Auto && read.records.empty() && read.encoding.empty()) || isWritten(space);
}

std::string Catalog::obstacleTo(const Namespace& space) {
  const std::string key = space.key();
  const std::lock_guard lock(mutex_);
  if (const auto known = obstacles_.find(key); known != obstacles_.end()) return known->second;
  std::string obstacle;
  if (liesInArchive(space.folder)) {
    obstacle = "lies in an archive, which is only read: write to a folder";
  } else if (const auto file = findCollection(space.folder, space.name)) {
    if (FileName(*file).format() == InputFormat::Bson) obstacle = ruleForWrites(*file);
  }
  if (obstacles_.size() == kMostRemembered) obstacles_.clear();
  return obstacles_[key] = obstacle;
}

std::string Catalog::hintForMissing(const Namespace& space) const {
  if (scratch_) {
    return databases().empty()
               ? concat(" (the database is temporary: to use your files, give ", option("Database::folder"), ')')
               : didYouMean(space.name, listCollections(space.folder));
  }
  if (isFolderOrArchive(space.folder)) return suggestCollection(space.folder, space.name);
  return concat(" (there is no folder ", space.folder.string(), ')');
}

Collection Catalog::handleFor(const Namespace& space, ReadOptions read) const {
  return collectionOf(
      {.database = space.folder, .name = space.name, .read = std::move(read), .readOnly = options_.readOnly});
}

Collection Catalog::readPlainly(const Namespace& space) const { return handleFor(space, {}); }

Collection Catalog::read(const Namespace& space, const Runtime& runtime) {
  const bool written = isWritten(space);
  if (findCollection(space.folder, space.name)) return handleFor(space, written ? ReadOptions() : options_.read);
  const auto isFirstTime = [&] {
    const std::lock_guard lock(mutex_);
    return noted_.size() < kMostRemembered && noted_.insert(space.key()).second;
  };
  if (!written && !options_.missingInputIsEmpty && isFirstTime()) {
    if (const std::string hint = hintForMissing(space); !hint.empty())
      runtime.log(concat("mapfold: the collection ", space.name, " does not exist, so it is empty", hint));
  }
  return {};
}

Collection Catalog::jobInput(const Namespace& space, const Runtime& runtime) {
  if (options_.missingInputIsEmpty || isWritten(space) || findCollection(space.folder, space.name)) {
    return read(space, runtime);
  }
  const std::string where = scratch_              ? ""
                            : space.folder == "." ? " in this folder"
                                                  : concat(" in ", space.folder.string());
  throw failure(Code::NamespaceNotFound, concat("there is no collection ", space.name, where, hintForMissing(space)));
}

std::optional<std::vector<OwnedValue>> Catalog::lookUp(const Namespace& space, const Runtime& runtime,
                                                       std::span<const Value> ids) {
  std::optional<std::vector<OwnedValue>> found;
  if (!readsPlainly(space) || options_.read.skipBad || !obstacleTo(space).empty()) return found;
  hold(space, runtime, [&](LiveCollection& collection) { found = collection.lookUp(runtime, ids); });
  return found;
}

void Catalog::checkWritable() const {
  if (options_.readOnly) {
    throw refusal(Code::Unauthorized, concat("the database is read-only: to allow writes, give ",
                                             option("SessionOptions::readOnly", "false")));
  }
}

void Catalog::checkTarget(const Namespace& space) {
  checkWritable();
  if (const std::string why = obstacleTo(space); !why.empty()) {
    throw failure(Code::CommandNotSupported, concat(space.fullName(), ' ', why));
  }
  const std::lock_guard lock(mutex_);
  if (const auto unmet = unmet_.find(space.key()); unmet != unmet_.end())
    throw failure(Code::CommandNotSupported, unmet->second);
}

void Catalog::refuseConstraint(const Namespace& space, const Runtime& runtime, const std::string& why) {
  const std::string message = concat(printable(space.fullName()),
                                     " takes no more writes, as they would go without a rule that was "
                                     "asked for. Start again without that rule; ",
                                     why);
  std::unique_lock lock(mutex_);
  const bool isFirst = !options_.readOnly && unmet_.emplace(space.key(), message).second;
  lock.unlock();
  if (isFirst) runtime.log("mapfold: " + message);
  throw refusal(Code::CommandNotSupported, why);
}

void Catalog::forgetConstraints(std::string_view database) {
  const std::string start = Namespace{"", "", folderOf(database)}.key();
  const std::lock_guard lock(mutex_);
  std::erase_if(unmet_, [&](const auto& each) { return each.first.starts_with(start); });
}

void Catalog::checkChangeable(const Namespace& space) {
  checkTarget(space);
  if (readsPlainly(space)) return;
  if (!findCollection(space.folder, space.name)) return noteWritten(space);
  const char* optionName = !options_.read.records.empty()    ? "ReadOptions::records"
                           : !options_.read.encoding.empty() ? "ReadOptions::encoding"
                                                             : "ReadOptions::format";
  throw failure(Code::IllegalOperation, concat(space.fullName(), " is read with ", option(optionName),
                                               ", so it cannot be changed: copy it to a new collection first"));
}

void Catalog::change(const Namespace& space, const Runtime& runtime,
                     const std::function<void(LiveCollection&)>& action) {
  checkChangeable(space);
  hold(space, runtime, action);
}

void Catalog::acknowledge(const Namespace& space, const Runtime& runtime) {
  if (options_.syncEachWrite) hold(space, runtime, [](LiveCollection& collection) { collection.sync(); });
}

bool Catalog::drop(const Namespace& space, const Runtime& runtime) {
  checkWritable();
  if (liesInArchive(space.folder)) checkTarget(space);
  bool dropped = false;
  hold(space, runtime, [&](LiveCollection& collection) { dropped = collection.drop(runtime); });
  noteWritten(space);
  changeIndexes(space, [](std::vector<OwnedValue>& indexes) { indexes.clear(); });
  const std::lock_guard lock(mutex_);
  unmet_.erase(space.key());
  return dropped;
}

void Catalog::changeIndexes(const Namespace& space, const std::function<void(std::vector<OwnedValue>&)>& action) {
  const std::lock_guard lock(mutex_);
  const auto entry = indexes_.try_emplace(space.key()).first;
  action(entry->second);
  if (entry->second.empty()) indexes_.erase(entry);
}

std::shared_ptr<Catalog::Held> Catalog::wake(const Namespace& space) {
  const std::lock_guard lock(mutex_);
  const auto entry = held_.try_emplace(space.key()).first;
  if (entry->second == nullptr) entry->second = std::make_shared<Held>(space, allowance_, options_.readOnly);
  std::shared_ptr<Held> held = entry->second;
  std::erase(awake_, entry);
  awake_.push_back(entry);
  for (auto oldest = awake_.begin(); awake_.size() > kMostAwake && oldest != awake_.end();) {
    Held& other = *(*oldest)->second;
    if ((*oldest)->second.use_count() > 1) {
      ++oldest;
      continue;
    }
    std::unique_lock unused(other.mutex);
    other.collection.rest();
    const bool isSettled = other.collection.isSettled();
    unused.unlock();
    if (isSettled) held_.erase(*oldest);
    oldest = awake_.erase(oldest);
  }
  return held;
}

void Catalog::hold(const Namespace& space, const Runtime& runtime, const std::function<void(LiveCollection&)>& action) {
  const std::shared_ptr<Held> held = wake(space);
  std::unique_lock lock(held->mutex, std::try_to_lock);
  // By the system's clock, as ThreadSanitizer does not know the call that waits by the steady one.
  while (!lock && !lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(10))) {
    runtime.interrupt.check();
  }
  action(held->collection);
  held->used = Clock::now();
}

void Catalog::settle(bool onlyIdle) {
  // Far slower than a rewrite, so that those take a small part of the time.
  constexpr double kBytesPerSecond = 20e6;
  std::unique_lock listing(mutex_);
  const auto all = held_;
  listing.unlock();
  std::exception_ptr firstFailure;
  for (const auto& [key, held] : all) {
    std::unique_lock lock(held->mutex, std::defer_lock);
    onlyIdle ? void(lock.try_lock()) : lock.lock();
    if (!lock) continue;
    const std::chrono::duration<double> idle = Clock::now() - held->used;
    if (onlyIdle && idle.count() < 0.5 + static_cast<double>(held->collection.bytesToSettle()) / kBytesPerSecond)
      continue;
    try {
      held->collection.settle(Interrupt({}));
    } catch (const Error&) {
      held->used = Clock::now();
      if (firstFailure == nullptr) firstFailure = std::current_exception();
    }
  }
  if (firstFailure != nullptr && !onlyIdle) std::rethrow_exception(firstFailure);
}

}  // namespace mapfold
