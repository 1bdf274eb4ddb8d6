#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "base/file.hpp"

namespace mapfold {

/// The hidden file of one kind beside a file that is no link: ".orders.jsonl.journal".
std::filesystem::path sideFile(const std::filesystem::path& file, std::string_view kind);

/// Of all bytes so far, starting from zero. Side files hold it, so it can never change: CRC-64 as in xz.
uint64_t extendChecksum(uint64_t sum, std::string_view bytes);

/// A write pauses or stops only at the end of a page or of a disk's block.
bool mayBeCut(uint64_t size);

/// What a writer notes in a side file before it appends. The system carries a write out page by page, so a reader may
/// meet half of one, and a kill may leave it so.
struct AppendMark {
  static constexpr std::string_view kKind = "appending";

  /// For these bytes, at the end of a file of that inode and size.
  static AppendMark before(std::string_view bytes, uint64_t inode, uint64_t size, uint64_t series);
  /// None if there is no mark, or if it is neither for this file nor for the one that this is a cut copy of.
  static std::optional<AppendMark> read(const std::filesystem::path& side, const File& file);
  /// Whether a file of this size ends inside the append.
  bool cuts(uint64_t size) const;

  uint64_t inode;
  uint64_t from;
  uint64_t to;
  /// The same for as long as the file changes by marked appends alone.
  uint64_t series;
  /// Of the new bytes up to the first place where they can be cut. Older marks end before it.
  uint64_t checksum;
};

/// The size of an open regular file, less an append that is under way or was cut short.
uint64_t wholeSize(const File& file, const std::filesystem::path& path);

}  // namespace mapfold
