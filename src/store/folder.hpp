#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/interrupt.hpp"

/// A database is a folder, and a collection is its one file with that name and a known extension.
namespace mapfold {

/// Throws a usage error for such a name.
void checkCollectionName(const std::string& name);

/// A bad name is a usage error, and two files for one name are an error.
std::optional<std::filesystem::path> findCollection(const std::filesystem::path& folder, const std::string& name);
/// Whether `listCollections` has it, sound or not.
bool hasCollection(const std::filesystem::path& folder, const std::string& name);
/// Removes what a rename to this name has left: see `successorMark`. Call it under the folder's lock.
void finishRename(const std::filesystem::path& folder, const std::string& name);
/// As `findCollection`, with an error that suggests the nearest name if there is none.
std::filesystem::path requireCollection(const std::filesystem::path& folder, const std::string& name);
/// "; did you mean ...?" for a name that the folder lacks, or nothing.
std::string suggestCollection(const std::filesystem::path& folder, const std::string& name);
std::vector<std::string> listCollections(const std::filesystem::path& folder);
/// The folders in `root`, sorted.
std::vector<std::string> listDatabases(const std::filesystem::path& root);

/// Wherever a folder is read, it may be an archive, or a path into one such as "dump.archive/shop".
bool isFolderOrArchive(const std::filesystem::path& folder);
/// Such a database cannot be changed, and the paths of its collections can be opened only as an `InputFile`.
bool liesInArchive(const std::filesystem::path& folder);
void refuseChangeInArchive(const std::filesystem::path& folder, const std::string& name);

/// Waits for other writers. The lock lasts until the file is closed.
void awaitLock(const File& folder, const Interrupt& interrupt);
/// Opens it and does so.
File lockFolder(const std::filesystem::path& folder, const Interrupt& interrupt);

/// The turn to change one collection. It locks the folder itself, so there is no lock file to leave behind, and the
/// system ends the turn if the process dies. Readers need no turn: a collection changes only by rename.
class WriteTurn {
 public:
  /// Waits for other writers, and clears away the temporary files of dead ones. Creates the folder if need be.
  WriteTurn(const std::filesystem::path& folder, const std::string& name, const Interrupt& interrupt);

  bool exists() const { return exists_; }
  /// The collection's file, or the one that a new collection gets.
  const std::filesystem::path& file() const { return file_; }

  /// A file that takes the collection's place on `commit`, and is removed otherwise.
  class Replacement {
   public:
    explicit Replacement(const WriteTurn& turn);
    Replacement(const Replacement&) = delete;
    ~Replacement();

    void write(std::string_view bytes) const { file_.write(bytes); }
    void commit();

   private:
    const WriteTurn& turn_;
    std::filesystem::path path_;
    File file_;
  };

 private:
  std::string name_;
  File folder_;
  std::filesystem::path file_;
  std::filesystem::path target_;  ///< Where `file_` leads, if it is a symbolic link.
  bool exists_ = false;
};

}  // namespace mapfold
