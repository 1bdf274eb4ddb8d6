#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace mapfold {

/// A place between two documents of a plain file, with all that a reader needs to go on from there.
struct Bookmark {
  uint64_t offset = 0;
  uint64_t line = 1;
  /// How many chunks came before it.
  uint64_t chunks = 0;
  /// What `Cutter::save` gave.
  std::string cutter{};
};

/// The part of a file that one pass reads. It holds only for a *plain* file, whose content is neither decompressed nor
/// converted. Any other is read whole.
struct Stretch {
  Bookmark from{};
  uint64_t end = 0;
  /// The file may grow, so a last document or line that could go on is left out.
  bool holdsBack = false;
  /// The file is a compressed copy of the plain one that `from` lies in, and is read from there to its end.
  bool isPacked = false;
  /// Where a pass that held back has ended.
  std::optional<Bookmark> reached{};
};

}  // namespace mapfold
