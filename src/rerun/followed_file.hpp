#pragma once

#include <chrono>

#include "input/bytes/stretch.hpp"
#include "input/listing/input_file.hpp"
#include "rerun/digest.hpp"

namespace mapfold {

/// Tells whether a file still starts with what it had.
struct Samples {
  static constexpr uint64_t kBytes = 1024;

  /// Up to `kBytes` of a file of this size.
  static std::string headOf(const File& file, uint64_t size);
  /// `head` is that of the file at this size or a larger one.
  static Samples of(const File& file, uint64_t size, std::string_view head);
  bool fit(const File& file, uint64_t sizeNow, std::string_view headNow) const {
    return size <= sizeNow && of(file, size, headNow) == *this;
  }
  bool fit(const File& file, uint64_t sizeNow) const { return fit(file, sizeNow, headOf(file, size)); }
  bool operator==(const Samples& other) const = default;

  uint64_t size = 0;
  Digest head = 0;
  Digest tail = 0;
};

/// The first bytes of an open file, once it is decompressed.
struct UnpackedStart {
  /// Throws if the compressed data are cut short or damaged before `most` bytes.
  UnpackedStart(const File& file, const InputFile& input, uint64_t most, uint64_t memory, const Interrupt& interrupt);

  bool wasPacked = false;
  std::string head;
  Samples samples;
};

/// A file or pipe of a followed input, from its start or from its last truncation on.
struct FollowedFile {
  using Time = std::chrono::system_clock::time_point;

  /// Of the plain bytes: as they were at the last look, and as far as they have been read.
  const Samples& content() const { return isPacked ? unpacked : seen; }
  const Samples& counted() const { return isPacked && read.size != 0 ? unpacked : read; }
  /// Nothing of it has been read.
  void restart();

  InputFile input;
  std::pair<dev_t, ino_t> id{};
  /// Counts the files in the order in which they were met.
  uint64_t number = 0;
  /// The path under which its content was first met.
  std::string origin{};
  /// Open while it is among those that changed last, so that it can be read whatever becomes of its name.
  File file{};
  File pipe{};
  bool isPipe = false;
  bool isListed = true;
  /// No name leads to its content any more.
  bool isOrphan = false;
  bool wasTruncated = false;
  /// Nothing more will come, so half a line need not wait.
  bool isLast = false;
  /// It can be read on from `at`.
  bool isPlain = true;
  bool isPacked = false;
  /// It has turned up during the job, and is not yet known to be a file of its own.
  bool isNew = false;
  /// It was passed over, as all of it counts under another name.
  bool isCopy = false;
  Time changed{};
  /// Since when it has been waiting as a possible copy, and the number of the file that holds all that it has now.
  std::optional<Time> waitsSince{};
  std::optional<uint64_t> original{};
  /// The first `Samples::kBytes` of its content. Empty once another file has taken its place.
  std::string head{};
  /// As far as it had been read before the last time, as far as it has been read, and as it was at the last look.
  Samples earlier{};
  Samples read{};
  Samples seen{};
  /// Empty for a compressed file that was complete before the job began.
  Samples unpacked{};
  Bookmark at{};
  /// Of the latest `open`.
  std::shared_ptr<Stretch> stretch{};
};

}  // namespace mapfold
