#pragma once

#include <functional>

#include "rerun/followed_file.hpp"

namespace mapfold {

/// What a file that turns up during a followed job is to one that was met before. Rotation, editors and rsync all leave
/// documents under a second name or inode, where they must not count again.
struct Kinship {
  /// The later ones say more.
  enum class Kind {
    None,
    /// They start alike, and no more can be told.
    Alike,
    /// It starts as one that has gone did, and may be a copy that is not complete yet.
    Unfinished,
    /// All of it is in one that is still there. It is a copy if that one goes or is truncated soon.
    Repeats,
    /// All of it counts as part of one that has gone.
    Within,
    /// It starts with all that has been read of one that has gone, and goes on in its place.
    Heir,
  };

  /// Looks at the plain bytes of the newcomer.
  using StartsWith = std::function<bool(const Samples&)>;
  using Reopen = std::function<bool(FollowedFile&)>;

  static Kinship of(const FollowedFile& newcomer, FollowedFile& other, const StartsWith& startsWith,
                    const Reopen& reopen);

  bool isCloserThan(const Kinship& rival) const {
    return std::pair(shared, kind) > std::pair(rival.shared, rival.kind);
  }

  Kind kind = Kind::None;
  FollowedFile* other = nullptr;
  /// The bytes that both are known to start with.
  uint64_t shared = 0;
};

/// Neither is empty, and the shorter head is the start of the longer.
bool startAlike(const FollowedFile& one, const FollowedFile& other);

/// For so long a copy may be left alone before it goes on, or before its original is truncated.
constexpr std::chrono::seconds kCopyPatience{10};

}  // namespace mapfold
