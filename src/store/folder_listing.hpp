#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace mapfold {

/// The collections of a folder, which may lie in an archive.
struct FolderListing {
  /// A listing is remembered for as long as its folder does not change.
  static std::shared_ptr<const FolderListing> of(const std::filesystem::path& folder);
  /// For a large folder, it may be a moment old: so a writer, which changes the folder with each new collection, does
  /// not list it for each. Use it only for names that cannot be tried, such as an extension in mixed case.
  static std::shared_ptr<const FolderListing> recent(const std::filesystem::path& folder);

  /// Where the files are: for an archive with one database, that database.
  std::filesystem::path folder;
  std::multimap<std::string, std::filesystem::path> collections{};
  /// Files in a format that is only read, such as CSV.
  std::vector<std::string> otherInputs{};
  std::vector<std::string> innerFolders{};
  /// If mongodump wrote the folder: how it ended the names of its collections, ".bson" or ".bson.gz".
  std::string dumpEnding{};
};

/// Without "./" for the working folder.
std::filesystem::path pathIn(const std::filesystem::path& folder, const std::string& name);

/// False for a name that could reach outside its folder, or would make a hidden file.
bool isCollectionName(const std::string& name);

}  // namespace mapfold
