#include "store/folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "input/format.hpp"
#include "input/listing/archive.hpp"
#include "input/listing/dump_metadata.hpp"
#include "input/listing/find_file.hpp"
#include "store/folder_listing.hpp"
#include "store/journal.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

/// Only the writer whose turn it is has these in the folder: its unfinished file, whose name goes on with its process
/// id, and a marker with just this name, which spares later writers a listing if it is absent.
constexpr std::string_view kTemporaryPrefix = ".mapfold-unfinished-";

void removeLeftovers(const fs::path& folder) {
  std::error_code error;
  if (!fs::exists(folder / kTemporaryPrefix, error)) return;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().filename().native().starts_with(kTemporaryPrefix)) ::unlink(entry->path().c_str());
  }
}

/// The files that have the usual names for a collection. To try them is quicker than to list a large folder.
std::vector<fs::path> probe(const fs::path& folder, const std::string& name) {
  std::vector<fs::path> found;
  const File open(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC), "");
  if (!open.isOpen() || isNamedAsDumpMetadata(name + ".json")) return found;
  const auto tryName = [&](const std::string& file, bool isBson) {
    struct stat status {};
    if (::fstatat(open.descriptor(), file.c_str(), &status, 0) != 0 || S_ISDIR(status.st_mode)) return;
    if (!isBson || dumpedName(folder / file) == name) found.push_back(pathIn(folder, file));
  };
  const std::string escaped = escapeForDump(name);
  for (const Format& format : formats()) {
    const bool isBson = format.id == InputFormat::Bson;
    for (const std::string_view extension : format.isStored ? format.extensions : std::span<const std::string_view>()) {
      std::string capitals(extension);
      std::ranges::transform(capitals, capitals.begin(),
                             [](char c) { return c == '.' ? c : static_cast<char>(c ^ 0x20); });
      tryName(name + capitals, isBson);
      for (const Codec& codec : codecs()) {
        tryName(concat(name, extension, codec.extension), isBson);
        if (isBson && escaped != name) tryName(concat(escaped, extension, codec.extension), true);
      }
    }
  }
  // Where names ignore case, one file answers twice.
  std::error_code unknown;
  if (found.size() == 2 && FileName(found[0]).extension == FileName(found[1]).extension &&
      fs::equivalent(found[0], found[1], unknown)) {
    found.erase(found.begin());
  }
  return found;
}

std::vector<fs::path> filesOfCollection(const fs::path& folder, const std::string& name) {
  std::vector<fs::path> found = probe(folder, name);
  if (!found.empty()) return found;
  // Whether such a name is a collection's depends on the rest of the folder, so it was not tried.
  const auto listing =
      isNamedAsDumpMetadata(name + ".json") ? FolderListing::of(folder) : FolderListing::recent(folder);
  const bool asItIs = listing->collections.contains(name) || !liesInArchive(folder);
  for (auto [at, end] = listing->collections.equal_range(asItIs ? name : withOtherAccents(name)); at != end; ++at) {
    if (struct stat status{}; ::lstat(at->second.c_str(), &status) == 0 || errno != ENOENT) found.push_back(at->second);
  }
  return found;
}

/// Each new folder's name is synced, or a power cut could take it away with all that was synced in it.
void createFolders(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> parents;
  for (fs::path at = fs::absolute(folder); !fs::exists(at, error) && at.has_relative_path();)
    parents.push_back(at = at.parent_path());
  fs::create_directories(folder, error);
  if (error) throw Error(concat("cannot create the folder ", folder.string(), ": ", error.message()));
  for (const fs::path& parent : parents) {
    // One may write to a folder that one may not read.
    const File open(::open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), parent);
    if (open.isOpen()) open.syncFolder();
  }
}

/// In a dump's folder, it is one that mongorestore will find.
fs::path newCollectionFile(const fs::path& folder, const std::string& name) {
  const std::string ending = FolderListing::recent(folder)->dumpEnding;
  constexpr size_t kLongestStem = 238;
  const std::string stem = escapeForDump(name);
  return folder / (ending.empty() || stem.size() > kLongestStem ? name + ".jsonl" : stem + ending);
}

}  // namespace

void checkCollectionName(const std::string& name) {
  if (!isCollectionName(name)) {
    throw Error::usage(
        concat('"', shortened(name),
               "\" cannot name a collection: a name has no slash and no leading dot. Give the folder as ",
               option("Database::folder")));
  }
}

std::optional<fs::path> findCollection(const fs::path& folder, const std::string& name) {
  checkCollectionName(name);
  std::vector<fs::path> found = filesOfCollection(folder, name);
  if (found.size() > 1) std::erase_if(found, isReplaced);
  if (found.empty()) {
    const auto listing = FolderListing::recent(folder);
    // A view or a time series has no file of its name, but must not pass for an empty collection.
    const auto metadata =
        !listing->dumpEnding.empty() ? findDumpMetadata(listing->folder, escapeForDump(name)) : std::nullopt;
    if (metadata) metadata->refuseUnlessPlain();
  }
  std::ranges::sort(found);
  if (found.size() > 1) {
    throw Error(concat("the collection ", name, " has two files, ", found[0].string(), " and ", found[1].string(),
                       ": move one away"));
  }
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

bool hasCollection(const fs::path& folder, const std::string& name) {
  return isCollectionName(name) && !filesOfCollection(folder, name).empty();
}

void finishRename(const fs::path& folder, const std::string& name) {
  for (const fs::path& file : filesOfCollection(folder, name)) {
    if (isReplaced(file)) {
      File::open(folder, O_RDONLY).syncFolder();  // the successor has to be there first
      removeSideFile(file);
    }
    removeSideFile(successorMark(file));
  }
}

fs::path requireCollection(const fs::path& folder, const std::string& name) {
  if (auto path = findCollection(folder, name)) return *std::move(path);
  throw Error(concat("there is no collection ", name, " in ", folder == "." ? "this folder" : folder.string(),
                     suggestCollection(folder, name)));
}

std::string suggestCollection(const fs::path& folder, const std::string& name) {
  const auto listing = FolderListing::of(folder);
  for (const std::string& input : listing->otherInputs) {
    if (FileName(input).collection == name)
      return concat("; did you mean the file ", pathIn(listing->folder, input).string(), '?');
  }
  // mongodump writes a folder for each database.
  for (const std::string& inner : listing->innerFolders) {
    for (const char* ending : {".bson", ".bson.gz"}) {
      try {
        if (!findInputFile(folder / inner / (escapeForDump(name) + ending))) continue;
      } catch (const Error&) {
        continue;  // a folder that may not be entered
      }
      return concat("; did you mean ", option("Database::folder", pathIn(folder, inner).string()), '?');
    }
  }
  return didYouMean(name, listCollections(folder));
}

std::vector<std::string> listCollections(const fs::path& folder) {
  std::vector<std::string> names;
  const auto listing = FolderListing::of(folder);
  for (const auto& [name, path] : listing->collections) {
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  return names;
}

std::vector<std::string> listDatabases(const fs::path& root) {
  std::vector<std::string> names = FolderListing::of(root)->innerFolders;
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  return names;
}

bool liesInArchive(const fs::path& folder) { return placeInArchive(folder).has_value(); }

void refuseChangeInArchive(const fs::path& folder, const std::string& name) {
  if (!liesInArchive(folder)) return;
  throw Error(concat(
      "cannot change ", name, ": ", folder.string(),
      " is an archive, which is only read: name the collection by its path in the archive, and give a folder as ",
      option("Database::folder")));
}

bool isFolderOrArchive(const fs::path& folder) {
  if (std::error_code unknown; fs::is_directory(folder, unknown)) return true;
  const auto place = placeInArchive(folder);
  return place && (place->inner.empty() || !place->archive->below(place->inner).empty());
}

WriteTurn::WriteTurn(const fs::path& folder, const std::string& name, const Interrupt& interrupt) : name_(name) {
  std::error_code error;
  checkCollectionName(name);
  refuseChangeInArchive(folder, name);
  createFolders(folder);
  folder_ = lockFolder(folder, interrupt);
  finishRename(folder, name);
  const auto found = findCollection(folder, name);
  exists_ = found.has_value();
  file_ = found ? *found : newCollectionFile(folder, name);
  if (!exists_) removeSideFile(successorMark(file_));
  target_ = fs::weakly_canonical(fs::absolute(file_), error);
  if (error) throw Error(concat("cannot open ", file_.string(), ": ", error.message()));
  if (exists_ && ::access(file_.c_str(), W_OK) != 0) throw systemError("change " + file_.string());
  if (!fs::equivalent(target_.parent_path(), folder, error)) {
    folder_ = File();  // never two at once
    folder_ = lockFolder(target_.parent_path(), interrupt);
  }
  removeLeftovers(target_.parent_path());
  settleCollection(*this, interrupt);
}

void awaitLock(const File& folder, const Interrupt& interrupt) {
  // A `CollectionView` holds it for microseconds.
  for (std::chrono::microseconds pause{20}; ::flock(folder.descriptor(), LOCK_EX | LOCK_NB) != 0;
       pause = std::min<std::chrono::microseconds>(2 * pause, std::chrono::milliseconds(2))) {
    if (errno != EWOULDBLOCK) throw systemError("lock " + folder.name());
    interrupt.check();
    std::this_thread::sleep_for(pause);
  }
}

File lockFolder(const fs::path& folder, const Interrupt& interrupt) {
  File open = File::open(folder, O_RDONLY | O_DIRECTORY);
  awaitLock(open, interrupt);
  return open;
}

WriteTurn::Replacement::Replacement(const WriteTurn& turn)
    : turn_(turn), path_(turn.target_.parent_path() / concat(kTemporaryPrefix, ::getpid())) {
  const File marker(
      ::open((path_.parent_path() / kTemporaryPrefix).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), "");
  // Private until it has the old file's permissions.
  const int descriptor = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, turn.exists_ ? 0600 : 0666);
  if (descriptor < 0) throw systemError("write " + turn.file_.string());
  file_ = File(descriptor, turn.file_.string());
}

WriteTurn::Replacement::~Replacement() {
  if (!path_.empty()) ::unlink(path_.c_str());
  ::unlink((turn_.target_.parent_path() / kTemporaryPrefix).c_str());
}

void WriteTurn::Replacement::commit() {
  if (turn_.exists_) copyPermissions(File::open(turn_.target_, O_RDONLY), file_);
  file_.sync();
  turn_.folder_.syncFolder();
  if (!turn_.exists_ && FileName(turn_.file_).collection != turn_.name_) {
    // Only metadata beside it says that a name is an escaped one.
    File::open(metadataPaths(turn_.file_).at(0), O_WRONLY | O_CREAT | O_TRUNC)
        .write(concat(R"({"indexes":[],"collectionName":)", Value(turn_.name_).toString(), '}'));
  }
  if (::rename(path_.c_str(), turn_.target_.c_str()) != 0) throw systemError("replace " + turn_.file_.string());
  path_.clear();
  turn_.folder_.syncAfterChange();
}

}  // namespace mapfold
