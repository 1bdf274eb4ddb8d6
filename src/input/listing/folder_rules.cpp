#include "input/listing/folder_rules.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "base/file.hpp"
#include "base/interrupt.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "input/format.hpp"
#include "input/listing/dump_metadata.hpp"
#include "input/listing/find_file.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

/// Hidden files, and the markers of Hadoop, Spark and macOS: not worth a note.
bool isBookkeeping(const std::string& name) {
  return name.starts_with('.') || name == "_SUCCESS" || name == "_temporary" || name == "__MACOSX" ||
         name.starts_with("_started_") || name.starts_with("_committed_");
}

/// A folder's data are its files of the lowest rank, so that a README.txt or a lookup table is not mixed in.
constexpr int kArchiveRank = 100;
constexpr int kNoData = 101;

int rankOf(const std::string& path) {
  const FileName name(path);
  if (name.collection.starts_with("~$")) return kNoData;  // Excel's lock
  if (name.format() != InputFormat::Auto) return formatOf(name.format()).rank;
  if (name.isArchive()) return kArchiveRank;
  return name.extension.empty() && name.collection.starts_with("part-") ? formatOf(InputFormat::Json).rank : kNoData;
}

std::string listOfExtensions() {
  std::vector<std::string> extensions;
  for (const Format& format : formats())
    extensions.insert(extensions.end(), format.extensions.begin(), format.extensions.end());
  return concat(joined(std::span(extensions).first(extensions.size() - 1), ", "), " or ", extensions.back());
}

bool isWorkbook(const Archive& archive) {
  return archive.members.contains("xl/workbook.xml") ||
         (archive.members.contains("mimetype") && archive.members.contains("content.xml"));
}

}  // namespace

bool isEnteredFolder(const std::string& name) { return !name.starts_with('.') && !name.starts_with('_'); }

void InputList::add(const fs::path& path) {
  std::error_code missing;
  if (path != "-" && fs::is_directory(path, missing)) return addData(path, walkFolder(path), false);
  // To look into a compressed file costs time, so its name is believed.
  const FileName name(path);
  const bool isData = path == "-" || (name.format() != InputFormat::Auto && name.compression != Compression::None);
  Found file{path};
  if (path != "-" && isRepeated(file)) return;
  const auto place = isData ? std::nullopt : placeInArchive(path);
  if (!place || place->archive->members.contains(place->inner)) return addFile(file, false);
  if (isWorkbook(*place->archive))
    throw Error(concat(path.string(), ": the file is a workbook: save the sheet as CSV"));
  addData(path, walkArchive(*place, path), true);
}

/// Links come last, so that a folder is known by its own name. Each folder is entered once, which also ends loops.
std::vector<InputList::Found> InputList::walkFolder(const fs::path& folder) {
  std::vector<Found> found;
  std::set<FileId> entered;
  for (std::deque<Found> waiting = {{folder}}; !waiting.empty();) {
    const Found next = std::move(waiting.front());
    waiting.pop_front();
    checkNotAbandoned();
    struct stat status {};
    if (::stat(next.path.c_str(), &status) == 0 && !entered.emplace(status.st_dev, status.st_ino, 0).second) {
      leftOut_[Reason::Repeated].push_back(next.path);
      continue;
    }
    std::error_code error;
    struct Entry {
      std::string path;
      bool isLink;
      bool isFolder;
    };
    std::vector<Entry> entries;
    bool hasHidden = false;
    for (fs::directory_iterator entry(next.path, error); !error && entry != fs::end(entry); entry.increment(error)) {
      const std::string name = entry->path().filename();
      hasHidden = hasHidden || name.starts_with('.');
      std::error_code unknown;
      if (!isBookkeeping(name))
        entries.push_back({entry->path(), entry->is_symlink(unknown), entry->is_directory(unknown)});
    }
    if (error) throw Error(concat("cannot list ", next.path, ": ", error.message()));
    std::ranges::sort(entries, {}, &Entry::path);
    for (auto& [path, isLink, isFolder] : entries) {
      Found inner{std::move(path), next.isLinked || isLink, !hasHidden && !isLink};
      if (!isFolder) {
        found.push_back(std::move(inner));
      } else if (!isEnteredFolder(fs::path(inner.path).filename())) {
        leftOut_[Reason::Underscore].push_back(inner.path);
      } else {
        isLink ? waiting.push_back(std::move(inner)) : waiting.push_front(std::move(inner));
      }
    }
  }
  std::ranges::sort(found, {}, &Found::path);
  return found;
}

std::vector<InputList::Found> InputList::walkArchive(const ArchivePlace& place, const fs::path& path) {
  const Archive& archive = *place.archive;
  if (!place.inner.empty() && archive.below(place.inner).empty())
    throw Error(concat(archive.file.string(), " has no member ", place.inner));
  std::vector<Found> found;
  std::set<fs::path> passedFolders;
  const bool hasHidden = std::ranges::any_of(
      archive.members, [](const auto& each) { return each.first.starts_with('.') || each.first.find("/.") != kNone; });
  // A link to a folder adds it here, unless it is in one that is here already.
  std::vector<std::pair<std::string, fs::path>> entered = {{place.inner, path}};
  for (size_t i = 0; i < entered.size(); ++i) {
    const auto [root, rootPath] = entered[i];
    for (const std::string& member : archive.below(root)) {
      const fs::path inside = member.substr(root.empty() ? 0 : root.size() + 1);
      if (std::any_of(inside.begin(), inside.end(), isBookkeeping)) continue;
      const auto& [name, content] = *archive.members.find(member);
      const bool isLink = !content.link.empty();
      const auto target = isLink ? archive.resolve(member) : std::nullopt;
      const bool isFolder = target && !archive.below(*target).empty();
      const auto holdsTarget = [&](const auto& each) {
        return each.first.empty() || (*target + '/').starts_with(each.first + '/');
      };
      const fs::path folder = isFolder ? inside : inside.parent_path();
      if (!std::all_of(folder.begin(), folder.end(), isEnteredFolder)) {
        if (passedFolders.insert(rootPath / folder).second) leftOut_[Reason::Underscore].push_back(rootPath / folder);
      } else if (!isFolder) {
        found.push_back({rootPath / inside, isLink || i != 0, !hasHidden && !isLink, &place, isLink ? nullptr : &name});
      } else if (std::ranges::any_of(entered, holdsTarget)) {
        leftOut_[Reason::Repeated].push_back(rootPath / inside);
      } else {
        entered.emplace_back(*target, rootPath / inside);
      }
    }
  }
  return found;
}

void InputList::addData(const fs::path& folder, std::vector<Found> found, bool isArchive) {
  dropDumpBookkeeping(found);
  if (format_ == InputFormat::Auto) keepOneKind(folder, found, isArchive);
  for (const bool linked : {false, true}) {
    std::erase_if(found, [&](Found& file) { return file.isLinked == linked && isRepeated(file); });
  }
  refuseTwins(found);
  const size_t first = files_.size();
  if (first == 0) files_.reserve(found.size());
  for (const Found& file : found) {
    !isArchive&& FileName(file.path).isArchive() ? add(file.path) : addFile(file, isArchive);
  }
  for (size_t index = first; !isArchive && index < files_.size(); ++index) files_[index].folder = folder;
}

void InputList::refuseTwins(const std::vector<Found>& found) {
  const auto isPacked = [](const Found& file) { return FileName(file.path).compression != Compression::None; };
  if (std::ranges::none_of(found, isPacked)) return;
  for (std::map<std::string, const Found*> unpackedPaths; const Found& file : found) {
    const FileName name(file.path);
    const auto [other, isNew] = unpackedPaths.emplace(
        concat(file.path.substr(0, file.path.rfind('/') + 1), name.collection, name.extension), &file);
    if (isNew || FileName(other->second->path).compression == name.compression) continue;
    throw Error(
        concat(other->second->path, " and ", file.path,
               " may hold the same documents, which would count twice: move one away, or name the files to read"));
  }
}

/// What mongodump writes that is not users' documents.
void InputList::dropDumpBookkeeping(std::vector<Found>& found) {
  std::set<fs::path> dumpFolders;
  std::set<fs::path> dumpRoots;
  std::set<fs::path> dumped;
  for (const Found& file : found) {
    const FileName name(file.path);
    if (name.format() != InputFormat::Bson) continue;
    const fs::path path = file.path;
    dumpFolders.insert(path.parent_path());
    dumpRoots.insert(path.parent_path().parent_path());
    dumped.insert(path.parent_path() / name.collection);
  }
  if (dumped.empty()) return;
  std::erase_if(found, [&](const Found& file) {
    const FileName name(file.path);
    const fs::path folder = fs::path(file.path).parent_path();
    if (name.format() == InputFormat::Bson) {
      const bool isInternal =
          (name.collection == "oplog" && dumpRoots.contains(folder)) ||
          (name.collection.starts_with("system.") && !name.collection.starts_with("system.buckets."));
      if (isInternal) leftOut_[Reason::Internal].push_back(file.path);
      return isInternal;
    }
    if (!isNamedAsDumpMetadata(file.path)) return false;
    if (name.collection == "prelude") return dumpFolders.contains(folder) || dumpRoots.contains(folder);
    if (!dumpFolders.contains(folder)) return false;
    const std::string stem = fs::path(name.collection).stem();
    const auto alone = dumped.contains(folder / stem) ? std::nullopt : findDumpMetadata(folder, stem);
    if (alone && alone->isTimeSeries && format_ != InputFormat::Bson) alone->refuseUnlessPlain();
    if (alone && !alone->viewOn.empty()) leftOut_[Reason::View].push_back(file.path);
    return true;
  });
}

void InputList::keepOneKind(const fs::path& folder, std::vector<Found>& found, bool isArchive) {
  int lowest = kNoData;
  for (const Found& file : found) lowest = std::min(lowest, rankOf(file.path));
  if (lowest == kNoData || (isArchive && lowest == kArchiveRank)) {
    const std::string remedy = concat(": to read every file in it, name their format, as in ",
                                      option("ReadOptions::format", "InputFormat::Json"));
    throw Error(concat(isArchive ? "the archive " : "the folder ", folder.string(), " has no ", listOfExtensions(),
                       " file", found.empty() ? "" : remedy));
  }
  std::erase_if(found, [&](const Found& file) {
    if (rankOf(file.path) == lowest) return false;
    leftOut_[Reason::NotData].push_back(file.path);
    return true;
  });
}

/// None for a pipe or the like, and in a dump, which has no links.
std::optional<InputList::FileId> InputList::identify(Found& file) {
  if (struct stat status{}; file.member == nullptr && ::stat(file.path.c_str(), &status) == 0) {
    if (!S_ISREG(status.st_mode)) return std::nullopt;
    file.size = status.st_size;
    return FileId(status.st_dev, status.st_ino, 0);
  }
  const auto place = file.member != nullptr ? file.place() : placeInArchive(file.path);
  if (!place || place->archive->kind == Archive::Kind::Dump) return std::nullopt;
  const Archive& archive = *place->archive;
  const auto member = archive.members.find(place->inner);
  if (member == archive.members.end()) return std::nullopt;
  return FileId(archive.status.st_dev, archive.status.st_ino, member->second.position + 1);
}

/// Whether it has been reached by another path. Who names one path twice wants it twice.
bool InputList::isRepeated(Found& file) {
  const std::string& path = file.path;
  const auto id = identify(file);
  if (!id) return false;
  const bool isNormal = path.find("./") == kNone && path.find("//") == kNone;
  const size_t normal = std::hash<std::string>()(isNormal ? path : fs::path(path).lexically_normal().native());
  const bool repeated = seen_.try_emplace(*id, normal).first->second != normal;
  if (repeated) leftOut_[Reason::Repeated].push_back(path);
  return repeated;
}

void InputList::addFile(const Found& found, bool isInArchive) {
  const std::string& path = found.path;
  std::optional<InputFile> file = found.size                ? inputFileAt(path, format_, *found.size)
                                  : found.member != nullptr ? findInputFile(path, format_, found.place())
                                                            : findInputFile(path, format_);
  if (!file && found.isLinked) {
    throw Error(concat(found.path, " is a link to something that ",
                       isInArchive ? "the archive lacks: unpack it, or name the members to read"
                                   : "is not there: remove it, or name the files to read"));
  }
  if (!file) throw Error(concat("cannot open ", path, ": No such file or directory"));
  file->hasNoSideFile = found.hasNoSideFile;
  if (FileName(path).format() == InputFormat::Bson) {
    if (format_ != InputFormat::Bson) checkDumpedCollection(path);
    file->collection = dumpedName(path);
  }
  files_.push_back(*std::move(file));
}

std::string InputList::describeLeftOut() const {
  constexpr size_t kMostNamed = 30;
  std::vector<std::string> lines;
  for (const auto& [reason, paths] : leftOut_) {
    const std::array<std::string, 5> reasons = {
        "to read every file of a folder, give " + option("ReadOptions::format"),
        "a folder whose name starts with _ is read only if it is named",
        "a link adds nothing that is read by another name",
        "a dump has no documents of a view",
        "MongoDB's own collections are read only if they are named",
    };
    const size_t named = std::min(paths.size(), kMostNamed);
    lines.push_back(concat("left out ", joined(std::span(paths).first(named), ", "),
                           named < paths.size() ? concat(" and ", paths.size() - named, " more") : "", ": ",
                           reasons[static_cast<size_t>(reason)]));
  }
  return joined(lines, "\n");
}

}  // namespace mapfold
