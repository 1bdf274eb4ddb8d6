#pragma once

#include <chrono>
#include <list>
#include <map>
#include <stop_token>

#include "input/bytes/stretch.hpp"
#include "rerun/digest.hpp"
#include "store/collection_data.hpp"

namespace mapfold {

/// Knows how far each file and pipe of an input has been read, while files grow, appear, are renamed and go away.
/// A pipe is copied to a temporary file, which grows as a log does and loses its start.
class FollowedInput {
 public:
  using Clock = std::chrono::steady_clock;

  /// Tells whether a file still starts with what it had.
  struct Samples {
    static Samples of(const File& file, uint64_t size);
    bool fit(const File& file, uint64_t sizeNow) const { return size <= sizeNow && of(file, size) == *this; }
    bool operator==(const Samples& other) const = default;

    uint64_t size = 0;
    Digest head = 0;
    Digest tail = 0;
  };

  struct Source {
    InputFile input;
    std::pair<dev_t, ino_t> id{};
    /// Counts the files in the order in which they were met.
    uint64_t number = 0;
    /// Open while it is among those that changed last, so that it can be read whatever becomes of its name.
    File file{};
    File pipe{};
    bool isPipe = false;
    bool isListed = true;
    /// No name leads to its content any more.
    bool isOrphan = false;
    /// Nothing more will come, so half a line need not wait.
    bool isLast = false;
    bool isPlain = true;
    std::chrono::system_clock::time_point changed{};
    /// As far as it has been read, and as it was at the last look.
    Samples read{};
    Samples seen{};
    Bookmark at{};
    /// Of the latest `open`.
    std::shared_ptr<Stretch> stretch{};
  };

  /// The runtime must outlive it.
  FollowedInput(const Runtime& runtime, const CollectionData& input, std::stop_token stop);

  bool hasFiles() const { return !paths_.empty(); }
  /// It has only pipes, and nothing more will come from them.
  bool hasEnded() const;
  /// Reads the pipes until then, or until they have ended, have given very much or, if `isEager`, have given anything.
  void wait(Clock::time_point until, bool isEager);
  /// Those that have something new.
  std::vector<Source*> look();
  /// What the last look has listed.
  const std::vector<InputFile>& listed() const { return listed_; }

  /// What is new in it.
  InputFile open(Source& source);
  /// Call it when that has been read.
  void advance(Source& source);
  /// Whether it has been truncated or removed since the look, which explains a failure to read it. The next look
  /// then starts afresh.
  bool dropIfGone(Source& source);
  /// Makes all new again. False if some of what was read is no longer there.
  bool rewind();

 private:
  bool list();
  void examine(Source& source, const struct stat& status);
  void inherit(Source& heir);
  bool isReady(Source& source);
  bool reopen(Source& source);
  void tell(const std::string& note);

  const Runtime& runtime_;
  const ReadOptions read_;
  const std::stop_token stop_;
  std::vector<std::filesystem::path> paths_;
  std::vector<InputFile> listed_;
  std::list<Source> sources_;
  /// Some that have ended, whose content may turn up under another name.
  std::list<Source> past_;
  std::vector<Source*> open_;
  uint64_t count_ = 0;
  bool hasLost_ = false;
  std::string lastNotes_;
};

}  // namespace mapfold
