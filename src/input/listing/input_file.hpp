#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "input/bytes/compression.hpp"
#include "mapfold/execution.hpp"

namespace mapfold {

struct Archive;
class PipeSpool;
class ScratchFolder;
class SteadyFile;
struct Stretch;

/// What a file's name tells: "marks.jsonl.gz" is the collection "marks", with the extension ".jsonl", in gzip.
struct FileName {
  explicit FileName(const std::string& path);
  explicit FileName(const std::filesystem::path& path) : FileName(path.native()) {}

  /// `Auto` if the extension is that of no format.
  InputFormat format() const;
  /// In a format that a database's folder holds: JSON or BSON.
  bool isCollection() const;
  bool isArchive() const { return extension == ".zip" || extension == ".tar" || extension == ".archive"; }

  std::string collection;
  std::string extension;  ///< In lower case.
  Compression compression = Compression::None;
};

struct InputFile {
  /// It cannot be read again. Standard input counts as one, whatever it is.
  bool isPipe() const;

  /// "-" for standard input. Paths are text here, which takes a fifth of the room.
  std::string path;
  std::string name;  ///< For messages.
  std::string collection;
  InputFormat format = InputFormat::Json;  ///< Never `Auto`.
  uint64_t size = 0;                       ///< Zero for a pipe.
  /// The input that it was found in, if that is a folder.
  std::string folder{};
  /// It is no link, and that listing saw no hidden file beside it.
  bool hasNoSideFile = false;
  /// If it lies in an archive: that, and its path there.
  std::shared_ptr<const Archive> archive{};
  std::string member{};
  /// If it is a pipe that may be read more than once.
  std::shared_ptr<PipeSpool> spool{};
  /// If `path` is a temporary copy that shows a journal's writes: its folder.
  std::shared_ptr<const ScratchFolder> copy{};
  /// If it is to be read as it was when this was opened, whatever has its path by now. For one pass at a time.
  std::shared_ptr<const SteadyFile> pinned{};
  /// If only a part of that is to be read.
  std::shared_ptr<Stretch> stretch{};
};

/// A list that its copies share, since there may be many files and a plan is copied often.
class InputFiles {
 public:
  InputFiles(std::vector<InputFile> files = {})
      : all_(std::make_shared<const std::vector<InputFile>>(std::move(files))) {}

  operator const std::vector<InputFile>&() const { return *all_; }
  auto begin() const { return all_->begin(); }
  auto end() const { return all_->end(); }
  size_t size() const { return all_->size(); }

 private:
  std::shared_ptr<const std::vector<InputFile>> all_;
};

}  // namespace mapfold
