#pragma once

#include <optional>
#include <vector>

#include "engine/exec/job_context.hpp"
#include "input/bytes/stretch.hpp"
#include "rerun/digest.hpp"

namespace mapfold {

/// What a cache keeps of one file for one job, beside the states.
struct CacheEntry {
  struct Part {
    /// Where its blocks of states lie in the entry's file.
    uint64_t from = 0;
    uint64_t to = 0;
    Digest states = 0;
    JobFacts facts{};
    std::string evidence{};

    void addBlock(std::string_view block) {
      states += digestOf(block, to);
      to += block.size();
    }
  };

  void save(Buffer& out) const;
  /// Throws unless the bytes have the form of one.
  static CacheEntry load(std::string_view bytes);

  /// Of the file as it was read.
  uint64_t size = 0;
  Digest content = 0;
  /// Orders its emits among those of other files.
  uint64_t slot = 0;
  /// Of the types that its columns were read with.
  Digest types = 0;
  /// Where the first part ends, if the file can be read on from there.
  std::optional<Bookmark> reached{};
  /// A second one has what follows that place, such as half a line.
  std::vector<Part> parts{};
};

}  // namespace mapfold
