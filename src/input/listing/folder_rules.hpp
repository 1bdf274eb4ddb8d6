#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "input/listing/archive.hpp"
#include "input/listing/input_file.hpp"

/// Which files of a folder or an archive are its data.
namespace mapfold {

/// False for hidden folders, and for those such as `_delta_log`, where tools keep their own books.
bool isEnteredFolder(const std::string& name);

class InputList {
 public:
  explicit InputList(InputFormat format) : format_(format) {}

  /// A file, a folder, an archive, or a path into an archive.
  void add(const std::filesystem::path& path);
  /// Empty if nothing was.
  std::string describeLeftOut() const;
  std::vector<InputFile> files() && { return std::move(files_); }

 private:
  struct Found {
    ArchivePlace place() const { return {listed->archive, *member}; }

    /// As text, which takes a fifth of the room.
    std::string path;
    bool isLinked = false;
    bool hasNoSideFile = false;
    /// For a member that is no link, which saves following its path: its archive, and its name there.
    const ArchivePlace* listed = nullptr;
    const std::string* member = nullptr;
    /// Once it has been identified as a regular file.
    std::optional<uint64_t> size{};
  };
  /// A file, and a member's position in it, from 1.
  using FileId = std::tuple<dev_t, ino_t, size_t>;
  enum class Reason { NotData, Underscore, Repeated, View, Internal };

  std::vector<Found> walkFolder(const std::filesystem::path& folder);
  std::vector<Found> walkArchive(const ArchivePlace& place, const std::filesystem::path& path);
  void addData(const std::filesystem::path& folder, std::vector<Found> found, bool isArchive);
  static void refuseTwins(const std::vector<Found>& found);
  void dropDumpBookkeeping(std::vector<Found>& found);
  void keepOneKind(const std::filesystem::path& folder, std::vector<Found>& found, bool isArchive);
  static std::optional<FileId> identify(Found& file);
  bool isRepeated(Found& file);
  void addFile(const Found& found, bool isInArchive);

  InputFormat format_;
  std::vector<InputFile> files_;
  /// With a hash of the path by which each was reached.
  std::map<FileId, size_t> seen_;
  std::map<Reason, std::vector<std::string>> leftOut_;
};

}  // namespace mapfold
