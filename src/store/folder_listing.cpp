#include "store/folder_listing.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <mutex>
#include <set>

#include "base/lasting.hpp"
#include "base/text.hpp"
#include "input/listing/archive.hpp"
#include "input/listing/dump_metadata.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

void addFiles(FolderListing& listing, std::vector<std::string> names) {
  std::ranges::sort(names);
  const bool hasBson = std::ranges::any_of(names, [](const std::string& name) {
    return name.find_first_of("bB") != std::string::npos && FileName(name).format() == InputFormat::Bson;
  });
  for (const std::string& name : names) {
    const FileName parts(name);
    if (parts.format() == InputFormat::Auto || name.starts_with('.')) continue;
    if (!parts.isCollection()) {
      listing.otherInputs.push_back(name);
    } else if (hasBson && isNamedAsDumpMetadata(name)) {
      listing.dumpEnding = concat(".bson", codecOf(parts.compression).extension);
    } else {
      const fs::path path = pathIn(listing.folder, name);
      // A name that only a server can have, such as a/b, stays as it was escaped.
      std::string collection = parts.format() == InputFormat::Bson ? dumpedName(path) : parts.collection;
      if (!isCollectionName(collection)) collection = parts.collection;
      if (isCollectionName(collection)) listing.collections.emplace(std::move(collection), path);
    }
  }
}

FolderListing listFolder(const fs::path& folder) {
  FolderListing listing{folder};
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    std::error_code unknown;
    (entry->is_directory(unknown) ? listing.innerFolders : names).push_back(entry->path().filename());
  }
  if (error && error != std::errc::no_such_file_or_directory)
    throw Error(concat("cannot list ", folder.string(), ": ", error.message()));
  std::ranges::sort(listing.innerFolders);
  addFiles(listing, std::move(names));
  return listing;
}

FolderListing listArchive(const ArchivePlace& place, const fs::path& folder) {
  std::map<fs::path, std::vector<std::string>> files;
  std::set<std::string> inner;
  std::set<fs::path> databases;
  for (const std::string& member : place.archive->below(place.inner)) {
    const fs::path path = member.substr(place.inner.empty() ? 0 : place.inner.size() + 1);
    const fs::path parent = path.parent_path();
    if (path.filename().native().starts_with('.')) continue;
    files[parent].push_back(path.filename());
    if (!parent.empty()) inner.insert(*parent.begin());
    const FileName name(path);
    const bool isInternal = parent.filename() == "admin" || parent.filename() == "config" || name.collection == "oplog";
    if (name.isCollection() && !isNamedAsDumpMetadata(path) && !isInternal) databases.insert(parent);
  }
  const fs::path chosen = place.inner.empty() && databases.size() == 1 ? *databases.begin() : "";
  FolderListing listing{.folder = chosen.empty() ? folder : folder / chosen,
                        .innerFolders = {inner.begin(), inner.end()}};
  addFiles(listing, std::move(files[chosen]));
  return listing;
}

/// A change within the same tick of the file system's clock would leave no trace.
bool isSettled(const struct stat& status) {
  using namespace std::chrono;
  const auto changed = seconds(status.st_mtim.tv_sec) + nanoseconds(status.st_mtim.tv_nsec);
  return system_clock::now().time_since_epoch() - changed > (status.st_mtim.tv_nsec == 0 ? 2100ms : 50ms);
}

std::shared_ptr<const FolderListing> remembered(const fs::path& folder, bool mayBeOld) {
  using Clock = std::chrono::steady_clock;
  struct Memory {
    struct stat status;
    bool settled;
    Clock::time_point recentUntil;
    std::shared_ptr<const FolderListing> listing;
  };
  constexpr size_t kRemembered = 4;
  constexpr size_t kLargeFolder = 100;
  // So that listing takes a small part of a writer's time, however large the folder.
  constexpr int kLifeInListings = 20;
  static std::mutex mutex;
  static auto& memories = lasting(std::deque<Memory>());
  struct stat status {};
  if (::stat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
    const auto place = placeInArchive(folder);
    return std::make_shared<FolderListing>(place ? listArchive(*place, folder) : listFolder(folder));
  }
  const std::lock_guard lock(mutex);
  const Clock::time_point start = Clock::now();
  const auto known = std::ranges::find_if(memories, [&](const Memory& each) { return each.listing->folder == folder; });
  if (known != memories.end()) {
    const bool isRecent = known->status.st_ino == status.st_ino && start < known->recentUntil;
    if ((known->settled && sameVersion(known->status, status)) || (mayBeOld && isRecent)) return known->listing;
    memories.erase(known);
  }
  const bool settled = isSettled(status);
  auto listing = std::make_shared<const FolderListing>(listFolder(folder));
  const int life = listing->collections.size() >= kLargeFolder ? kLifeInListings : 0;
  memories.push_front({status, settled, start + life * (Clock::now() - start), listing});
  if (memories.size() > kRemembered) memories.pop_back();
  return listing;
}

}  // namespace

fs::path pathIn(const fs::path& folder, const std::string& name) {
  return folder == "." ? fs::path(name) : folder / name;
}

std::shared_ptr<const FolderListing> FolderListing::of(const fs::path& folder) { return remembered(folder, false); }

std::shared_ptr<const FolderListing> FolderListing::recent(const fs::path& folder) { return remembered(folder, true); }

bool isCollectionName(const std::string& name) {
  constexpr size_t kLongestName = 240;  // leaves room for the extensions
  const auto isBad = [](char c) { return c == '/' || c == '\\' || static_cast<uint8_t>(c) < 0x20; };
  return !name.empty() && name[0] != '.' && name.size() <= kLongestName && std::ranges::none_of(name, isBad);
}

}  // namespace mapfold
