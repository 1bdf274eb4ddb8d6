#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "mapfold/execution.hpp"

namespace mapfold {

enum class Compression { None, Gzip, Zstd };

/// What a file's name tells: "marks.jsonl.gz" is the collection "marks", with the extension ".jsonl", in gzip.
struct FileName {
  explicit FileName(const std::filesystem::path& path);

  /// `.json`, `.jsonl`, `.ndjson` or `.bson`, and not the metadata that mongodump puts beside them.
  bool isCollection() const;

  std::string collection;
  std::string extension;  ///< In lower case.
  Compression compression = Compression::None;
};

struct InputFile {
  std::filesystem::path path;  ///< "-" for standard input.
  std::string name;            ///< For messages.
  std::string collection;
  InputFormat format = InputFormat::Json;  ///< Never `Auto`.
  uint64_t size = 0;                       ///< Zero for a pipe.
};

/// Replaces each folder by the data files in and below it, in byte order of their paths. `note` hears of the others.
/// A path that does not exist is an error.
std::vector<InputFile> listInputFiles(std::span<const std::filesystem::path> paths, InputFormat format,
                                      const std::function<void(std::string_view)>& note);

}  // namespace mapfold
