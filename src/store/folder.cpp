#include "store/folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "input/files.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

/// Only the writer whose turn it is has such a file in the folder.
constexpr std::string_view kTemporaryPrefix = ".mapfold-unfinished-";

std::vector<fs::path> entriesOf(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    paths.push_back(folder == "." ? entry->path().filename() : entry->path());
  }
  if (error && error != std::errc::no_such_file_or_directory)
    throw Error(concat("cannot list ", folder.string(), ": ", error.message()));
  std::ranges::sort(paths);
  return paths;
}

std::vector<fs::path> collectionFiles(const fs::path& folder) {
  std::vector<fs::path> paths = entriesOf(folder);
  std::erase_if(paths, [](const fs::path& path) {
    const FileName name(path);
    std::error_code unknown;
    return !name.isCollection() || !isCollectionName(name.collection) || fs::is_directory(path, unknown);
  });
  return paths;
}

/// Mode, owner and access list, as far as this user may set them. Rights meant for a group are never given to another.
void copyPermissions(const fs::path& from, const File& to) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  const File old = File::open(from, O_RDONLY);
  const struct stat status = old.status();
  const bool sameGroup = ::fchown(to.descriptor(), status.st_uid, status.st_gid) == 0 ||
                         ::fchown(to.descriptor(), static_cast<uid_t>(-1), status.st_gid) == 0;
  std::string list(size_t{64} << 10, '\0');
  if (const ssize_t size = ::fgetxattr(old.descriptor(), kAccessList, list.data(), list.size()); size > 0) {
    ::fsetxattr(to.descriptor(), kAccessList, list.data(), static_cast<size_t>(size), 0);
  } else {
    ::fremovexattr(to.descriptor(), kAccessList);
  }
  const mode_t mode = status.st_mode & (sameGroup ? 0777 : 0707);
  // Some file systems have no modes to set, and then both files show the same one.
  if (::fchmod(to.descriptor(), mode) != 0 && (to.status().st_mode & 0777) != mode)
    throw systemError("keep the permissions of " + from.string());
}

}  // namespace

bool isCollectionName(const std::string& name) {
  constexpr size_t kLongestName = 240;  // leaves room for the extensions
  const auto isBad = [](char c) { return c == '/' || c == '\\' || static_cast<uint8_t>(c) < 0x20; };
  return !name.empty() && name[0] != '.' && name.size() <= kLongestName && std::ranges::none_of(name, isBad);
}

void checkCollectionName(const std::string& name) {
  if (!isCollectionName(name)) {
    throw Error::usage(concat(
        '"', shortened(name),
        "\" cannot name a collection: a name has no slash and no leading dot. Give the folder as ", option("--db")));
  }
}

std::optional<fs::path> findCollection(const fs::path& folder, const std::string& name) {
  checkCollectionName(name);
  std::optional<fs::path> found;
  for (const fs::path& path : collectionFiles(folder)) {
    if (FileName(path).collection != name) continue;
    if (found)
      throw Error(concat("the collection ", name, " has two files, ", found->string(), " and ", path.string(),
                         ": move one away"));
    found = path;
  }
  return found;
}

fs::path requireCollection(const fs::path& folder, const std::string& name) {
  if (auto path = findCollection(folder, name)) return *std::move(path);
  throw Error(concat("there is no collection ", name, " in ", folder == "." ? "this folder" : folder.string(),
                     suggestCollection(folder, name)));
}

std::string suggestCollection(const fs::path& folder, const std::string& name) {
  // mongodump writes a folder for each database.
  for (const fs::path& inner : entriesOf(folder)) {
    std::error_code unknown;
    if (fs::exists(inner / (name + ".bson"), unknown) || fs::exists(inner / (name + ".bson.gz"), unknown)) {
      return concat("; did you mean ", option("--db", inner.string()), '?');
    }
  }
  return didYouMean(name, listCollections(folder));
}

std::vector<std::string> listCollections(const fs::path& folder) {
  std::vector<std::string> names;
  for (const fs::path& path : collectionFiles(folder)) names.push_back(FileName(path).collection);
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

WriteTurn::WriteTurn(const fs::path& folder, const std::string& name, const Interrupt& interrupt) {
  std::error_code error;
  checkCollectionName(name);
  fs::create_directories(folder, error);
  if (error) throw Error(concat("cannot create the folder ", folder.string(), ": ", error.message()));
  lock(folder, interrupt);
  const auto found = findCollection(folder, name);
  exists_ = found.has_value();
  file_ = found.value_or(folder / (name + ".jsonl"));
  target_ = fs::weakly_canonical(fs::absolute(file_), error);
  if (error) throw Error(concat("cannot open ", file_.string(), ": ", error.message()));
  if (exists_ && ::access(file_.c_str(), W_OK) != 0) throw systemError("change " + file_.string());
  if (!fs::equivalent(target_.parent_path(), folder, error)) lock(target_.parent_path(), interrupt);
  for (const fs::path& path : entriesOf(target_.parent_path())) {
    if (path.filename().native().starts_with(kTemporaryPrefix)) ::unlink(path.c_str());
  }
}

void WriteTurn::lock(const fs::path& folder, const Interrupt& interrupt) {
  folder_ = File::open(folder, O_RDONLY | O_DIRECTORY);
  while (::flock(folder_.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw systemError("lock " + folder.string());
    interrupt.check();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

void WriteTurn::remove() const {
  if (::unlink(file_.c_str()) != 0) throw systemError("remove " + file_.string());
  folder_.sync();
}

WriteTurn::Replacement::Replacement(const WriteTurn& turn)
    : turn_(turn), path_(turn.target_.parent_path() / concat(kTemporaryPrefix, ::getpid())) {
  // Private until it has the old file's permissions.
  const int descriptor = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, turn.exists_ ? 0600 : 0666);
  if (descriptor < 0) throw systemError("write " + turn.file_.string());
  file_ = File(descriptor, turn.file_.string());
}

WriteTurn::Replacement::~Replacement() {
  if (!path_.empty()) ::unlink(path_.c_str());
}

void WriteTurn::Replacement::commit() {
  if (turn_.exists_) copyPermissions(turn_.target_, file_);
  file_.sync();
  if (::rename(path_.c_str(), turn_.target_.c_str()) != 0) throw systemError("replace " + turn_.file_.string());
  path_.clear();
  turn_.folder_.sync();
}

}  // namespace mapfold
