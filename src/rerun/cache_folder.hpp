#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "mapfold/rerun.hpp"
#include "rerun/cache_entry.hpp"

namespace mapfold {

/// The files of a cache, one for each key. Any thread may use it. An entry appears by renaming and is never believed
/// without its digests, so nothing needs a lock or a sync. Failing to read or write one is no failure of the job.
class CacheFolder {
 public:
  /// An entry's file. Most are so small that one read takes all of it, and it need not be opened again.
  class Stored {
   public:
    /// It counts as used from now on.
    explicit Stored(File file);

    uint64_t size() const { return size_; }
    bool isHeld() const { return !file_.isOpen(); }
    void readAt(uint64_t offset, char* to, size_t size) const;

   private:
    File file_;
    uint64_t size_;
    std::string held_;
  };

  struct Found {
    CacheEntry entry;
    uint64_t bytes;
    /// It vouches that the input file with this version has the entry's content.
    bool knowsVersion;
    Digest seal;
    /// Null unless it is held.
    std::shared_ptr<const Stored> stored;
  };

  /// An entry that is being written: its blocks, and then the rest.
  class Draft {
   public:
    Draft(CacheFolder& folder, Digest key);
    Draft(const Draft&) = delete;
    ~Draft();

    uint64_t size() const { return size_; }
    void write(std::string_view block);
    void publish(const CacheEntry& entry, std::optional<Digest> version);

   private:
    void tryTo(const std::function<void()>& step);

    CacheFolder& folder_;
    const Digest key_;
    std::string path_;
    File file_;
    uint64_t size_;
    uint64_t reserved_ = 0;
    bool failed_ = false;
  };

  explicit CacheFolder(const Cache& cache);

  std::optional<Found> find(Digest key, Digest version) const;
  /// The entry's file, if the blocks of these parts are sound. Otherwise null.
  std::shared_ptr<const Stored> openStates(Digest key, const Found& found,
                                           std::span<const CacheEntry::Part> parts) const;
  void vouch(Digest key, const Found& found, Digest version) const;
  /// Sets room aside for an entry that this run goes on using. Drafts get only what is left.
  void keep(Digest key, const Found& found);

  /// Removes what was used longest ago, down to the limit. Returns a note on what could not be kept, or nothing.
  std::string finish() const;

 private:
  std::string pathOf(Digest key) const;
  /// Null if there is none.
  std::shared_ptr<const Stored> open(Digest key) const;

  const std::filesystem::path folder_;
  File opened_;
  const uint64_t limit_;
  std::atomic<uint64_t> used_ = 0;
  /// The names of the kept entries, and their bytes.
  std::set<std::string, std::less<>> kept_;
  uint64_t keptBytes_ = 0;
  std::atomic<bool> hasGrown_ = false;
  std::mutex mutex_;
  std::string failure_;
};

}  // namespace mapfold
