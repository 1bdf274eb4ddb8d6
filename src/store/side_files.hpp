#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "base/file.hpp"

/// What writers that change a collection bit by bit need of the system.
namespace mapfold {

/// Tells whether a file is as it was.
struct FileStamp {
  explicit FileStamp(const struct stat& status);
  /// None if there is no such file.
  static std::optional<FileStamp> of(const std::filesystem::path& path);
  bool operator==(const FileStamp& other) const = default;

  uint64_t inode;
  uint64_t size;
  int64_t modified;  ///< In nanoseconds.
};

/// Mode, owner and access list, as far as this user may set them. Rights meant for a group are never given to another.
void copyPermissions(const File& from, const File& to);

/// Opens a side file to read and write. A new one gets the permissions of the collection's file.
File openSideFile(const std::filesystem::path& side, const File& collection);
/// It is no error if there is none.
void removeSideFile(const std::filesystem::path& side);

/// Where mongodump puts its metadata for a .bson file, packed or not. None for another file.
std::vector<std::filesystem::path> metadataPaths(const std::filesystem::path& file);

void writeAt(const File& file, uint64_t offset, std::string_view bytes);
void truncateTo(const File& file, uint64_t size);
/// Adds all of the bytes to a file of that size, or throws and leaves none of them.
void appendWhole(const File& file, uint64_t size, std::string_view bytes);
/// It is no error if there is no such file.
void syncIfPresent(const std::filesystem::path& path);
/// Where an append began, if the file ends inside it.
std::optional<uint64_t> startOfBrokenAppend(const std::filesystem::path& file);
/// Takes back an append that a kill cut short. Call it under the folder's lock.
void cutBrokenAppend(const std::filesystem::path& file);

/// No one call puts t.json in the place of t.jsonl. So a rename first makes this symbolic link from the old file's side
/// to the new name, and from the moment that the link leads somewhere, the old file does not count.
std::filesystem::path successorMark(const std::filesystem::path& file);
bool isReplaced(const std::filesystem::path& file);

}  // namespace mapfold
