#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

/// What mongodump writes beside a collection's .bson file, and how it names both.
namespace mapfold {

struct DumpMetadata {
  /// `file` is for messages.
  DumpMetadata(std::string_view json, std::filesystem::path file);

  /// Throws, with the remedy, unless the collection is just the documents of its .bson file.
  void refuseUnlessPlain() const;

  std::filesystem::path file;
  std::string name;  ///< Old versions do not give it.
  std::string viewOn;
  bool isTimeSeries = false;
  bool hasCollation = false;
};

/// NAME.metadata.json, or prelude.json. It is metadata only beside .bson files.
bool isNamedAsDumpMetadata(const std::filesystem::path& path);

/// `stem` is the name of the collection's files with no extension. The folder may lie in an archive.
std::optional<DumpMetadata> findDumpMetadata(const std::filesystem::path& folder, const std::string& stem);

/// The name of the collection in a .bson file, which mongodump escapes and may cut short.
std::string dumpedName(const std::filesystem::path& file);
std::string escapeForDump(std::string_view name);

/// Refuses a .bson file whose documents are not what MongoDB would give, or would compare otherwise.
void checkDumpedCollection(const std::filesystem::path& file);

}  // namespace mapfold
