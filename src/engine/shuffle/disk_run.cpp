#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "engine/shuffle/run.hpp"
#include "engine/shuffle/saved_entries.hpp"
#include "value/packed.hpp"

// An entry on disk: the key's size, the group's size * 2 + marked, the state's size (varints); the key; the packed
// state.
namespace mapfold {
namespace {

class FileRun final : public DiskRun {
 public:
  explicit FileRun(std::shared_ptr<File> file)
      : file_(std::move(file)),
        start_(static_cast<uint64_t>(::lseek(file_->descriptor(), 0, SEEK_CUR))),
        end_(start_) {}
  ~FileRun() override {
    // Gives the space back while the file's other runs live on.
    if (file_.use_count() > 1) {
      ::fallocate(file_->descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(start_),
                  static_cast<off_t>(end_ - start_));
    }
  }

  void append(const EntryKey& key, bool marked, std::string_view state) {
    constexpr size_t kWriteBytes = 256 << 10;
    const uint64_t offset = end_ + pending_.size();
    if (offset - (index_.empty() ? start_ : index_.back().offset) >= stride_) addToIndex(key.group(), offset);
    largestGroup_ = std::max(largestGroup_, key.groupSize);
    pending_.appendVarint(key.bytes.size());
    pending_.appendVarint(key.groupSize * 2 + (marked ? 1 : 0));
    pending_.appendVarint(state.size());
    for (const std::string_view part : {key.bytes, state}) {
      if (part.size() < kWriteBytes) {
        pending_.append(part);
        continue;
      }
      flush();
      file_->write(part);
      end_ += part.size();
    }
    if (pending_.size() >= kWriteBytes) flush();
  }

  void finish() {
    flush();
    pending_ = Buffer();
  }

  size_t largestGroup() const override { return largestGroup_; }

  void sample(std::vector<KeySample>& samples) const override {
    uint64_t previous = start_;
    for (const Landmark& landmark : index_) {
      samples.push_back({landmark.group, landmark.offset - std::exchange(previous, landmark.offset)});
    }
  }

  std::unique_ptr<RunCursor> open(const KeyRange& range, size_t bufferBytes) override {
    const auto after = std::ranges::lower_bound(index_, range.low, {}, &Landmark::group);
    return std::make_unique<Cursor>(*this, range, after == index_.begin() ? start_ : after[-1].offset, bufferBytes);
  }

 private:
  struct Landmark {
    std::string group;
    uint64_t offset;
  };

  class Cursor final : public RunCursor {
   public:
    Cursor(const FileRun& run, KeyRange range, uint64_t offset, size_t bufferBytes)
        : run_(run), range_(std::move(range)), offset_(offset), bufferBytes_(bufferBytes) {}

    bool advance() override {
      do {
        if (!readEntry()) return false;
      } while (!range_.low.empty() && key.group() < range_.low);
      range_.low.clear();
      return range_.high.empty() || key.group() < range_.high;
    }

    void complete() override {
      if (cut) show(keySize_ + stateSize_);
    }

   private:
    bool readEntry() {
      constexpr size_t kLongestHeader = 30;
      constexpr size_t kStartOfDetail = 64;
      pass(keySize_ + stateSize_);
      ByteReader header(window(kLongestHeader));
      if (header.atEnd()) return false;
      keySize_ = header.varint();
      const uint64_t groupAndMark = header.varint();
      stateSize_ = header.varint();
      used_ = buffer_.size() - header.rest().size();
      key.groupSize = groupAndMark / 2;
      marked = groupAndMark % 2 != 0;
      show(std::min(keySize_ + stateSize_, std::max(key.groupSize + kStartOfDetail, bufferBytes_)));
      return true;
    }

    /// So many bytes of the current entry.
    void show(size_t count) {
      const std::string_view body = ByteReader(window(count)).take(count);
      cut = count != keySize_ + stateSize_;
      key.bytes = body.substr(0, keySize_);
      savedState = body.substr(key.bytes.size());
    }

    void pass(size_t count) {
      const size_t held = std::min(count, buffer_.size() - used_);
      used_ += held;
      offset_ += count - held;
      if (used_ != buffer_.size() || buffer_.capacity() <= 4 * bufferBytes_ + (16 << 10)) return;
      buffer_ = Buffer();
      used_ = 0;
    }

    /// The unread bytes: at least `wanted`, unless the run ends first.
    std::string_view window(size_t wanted) {
      if (buffer_.size() - used_ < wanted && offset_ < run_.end_) {
        buffer_.dropFront(std::exchange(used_, 0));
        const size_t count = std::min<uint64_t>(std::max(wanted, bufferBytes_) - buffer_.size(), run_.end_ - offset_);
        run_.file_->readAt(offset_, buffer_.room(count), count);
        buffer_.grow(count);
        offset_ += count;
      }
      return buffer_.view().substr(used_);
    }

    const FileRun& run_;
    KeyRange range_;
    uint64_t offset_;
    size_t bufferBytes_;
    Buffer buffer_;
    size_t used_ = 0;
    size_t keySize_ = 0;
    size_t stateSize_ = 0;
  };

  void flush() {
    file_->write(pending_.view());
    end_ += pending_.size();
    pending_.clear();
  }

  /// The index stays small however long the run is: when it is full, every other landmark goes.
  void addToIndex(std::string_view group, uint64_t offset) {
    constexpr size_t kMostLandmarks = 1024;
    constexpr size_t kLandmarkBytes = 64;
    if (index_.size() == kMostLandmarks) {
      for (size_t i = 0; i < kMostLandmarks / 2; ++i) index_[i] = std::move(index_[2 * i + 1]);
      index_.resize(kMostLandmarks / 2);
      stride_ *= 2;
    }
    index_.push_back({std::string(group.substr(0, kLandmarkBytes)), offset});
  }

  std::shared_ptr<File> file_;
  uint64_t start_;
  uint64_t end_;
  Buffer pending_;
  std::vector<Landmark> index_;
  uint64_t stride_ = 1 << 10;
  size_t largestGroup_ = 0;
};

}  // namespace

std::unique_ptr<DiskRun> writeDiskRun(const std::vector<Column>& columns, MergedEntries& entries,
                                      std::shared_ptr<File> file, const Interrupt& interrupt) {
  auto run = std::make_unique<FileRun>(std::move(file));
  Buffer state;
  saveEntries(columns, entries, interrupt, [&](const EntryKey& key, bool marked, Value saved) {
    state.clear();
    if (columns[key.column()].type != nullptr) pack(state, saved);
    run->append(key, marked, state.view());
  });
  run->finish();
  return run;
}

}  // namespace mapfold
