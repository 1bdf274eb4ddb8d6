#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "base/file.hpp"

namespace mapfold {

/// The hidden file of one kind beside a file that is no link: ".orders.jsonl.journal".
std::filesystem::path sideFile(const std::filesystem::path& file, std::string_view kind);

/// What a writer notes in a side file before it appends. The system carries a write out page by page, so a reader may
/// meet half of one, and a kill may leave it so.
struct AppendMark {
  static constexpr std::string_view kKind = "appending";

  /// None if there is no mark, or if it is for another file than the one with this status.
  static std::optional<AppendMark> read(const std::filesystem::path& side, const struct stat& file);
  /// Whether a file of this size ends inside the append.
  bool cuts(uint64_t size) const;

  uint64_t inode;
  uint64_t from;
  uint64_t to;
  /// The same for as long as the file changes by marked appends alone.
  uint64_t series;
};

/// The size of an open regular file, less an append that is under way or was cut short.
uint64_t wholeSize(const File& file, const std::filesystem::path& path);

}  // namespace mapfold
