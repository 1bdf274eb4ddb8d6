#pragma once

#include <chrono>
#include <list>
#include <map>
#include <stop_token>

#include "rerun/kinship.hpp"
#include "store/collection_data.hpp"

namespace mapfold {

/// Knows how far each file and pipe of an input has been read, while files grow, appear, are renamed and go away.
/// A pipe is copied to a temporary file, which grows as a log does and loses its start.
class FollowedInput {
 public:
  using Clock = std::chrono::steady_clock;

  /// The runtime must outlive it.
  FollowedInput(const Runtime& runtime, const CollectionData& input, std::stop_token stop);

  bool hasFiles() const { return !paths_.empty(); }
  /// It has only pipes, and nothing more will come from them.
  bool hasEnded() const;
  /// Reads the pipes until then, or until they have ended, have given very much or, if `isEager`, have given anything.
  void wait(Clock::time_point until, bool isEager);
  /// Those that have something new. The waits for copies and rotated files are measured against `now`.
  std::vector<FollowedFile*> look(FollowedFile::Time now = std::chrono::system_clock::now());
  /// What the last look has listed.
  const std::vector<InputFile>& listed() const { return listed_; }

  /// What is new in it.
  InputFile open(FollowedFile& source);
  /// Call it when that has been read.
  void advance(FollowedFile& source);
  /// Whether it has been truncated or removed since the look, which explains a failure to read it. The next look
  /// then starts afresh.
  bool dropIfGone(FollowedFile& source);
  /// Makes all new again. False if some of what was read is no longer there.
  bool rewind();

 private:
  bool list();
  void examine(FollowedFile& source, const struct stat& status);
  void takeTruncation(FollowedFile& source);
  bool isReady(FollowedFile& source);
  bool unpack(FollowedFile& source);
  Kinship closestKin(FollowedFile& newcomer);
  bool admit(FollowedFile& newcomer);
  void inherit(FollowedFile& heir, FollowedFile& gone);
  bool reopen(FollowedFile& source);
  void tell(const std::string& note);
  void tellDoubt(const FollowedFile& copy, const FollowedFile& original);

  const Runtime& runtime_;
  const ReadOptions read_;
  const std::stop_token stop_;
  std::vector<std::filesystem::path> paths_;
  std::vector<InputFile> listed_;
  std::list<FollowedFile> sources_;
  /// Some that have ended, whose content may turn up under another name.
  std::list<FollowedFile> past_;
  std::vector<FollowedFile*> open_;
  /// Of the last look.
  FollowedFile::Time now_;
  uint64_t count_ = 0;
  bool hasLooked_ = false;
  bool hasLost_ = false;
  std::string lastNotes_;
};

}  // namespace mapfold
