#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "mapfold/value.hpp"
#include "store/allowance.hpp"

namespace mapfold {

struct CommandCall;

/// The results that commands have not handed out yet: in memory as far as the allowance goes, and else in one temporary
/// file. So an open cursor holds no thread, and shows the documents as they were when it was opened. Any thread may use
/// it.
class Cursors {
 public:
  /// How much one batch may hold. It has at least one document, if that is allowed and there is one.
  struct Limits {
    uint64_t documents;
    size_t bytes;
  };

  enum class Life { OneBatch, UntilIdle, UntilClosed };

  /// Documents in order, for one thread at a time.
  class Queue {
   public:
    explicit Queue(Cursors& owner) : owner_(&owner) {}
    Queue(Queue&& other) noexcept = default;
    ~Queue() { clear(); }

    void add(Value document);
    auto adder() {
      return [this](Value document) { add(document); };
    }
    bool empty() const { return blocks_.empty() && next_ == open_.size(); }
    /// An array.
    OwnedValue take(Limits limits);
    /// Leaves nothing outside the allowance.
    void seal();
    /// Of all that was added.
    uint64_t bytesAdded() const { return sealedBytes_ + open_.size(); }

    /// If it is set, it adds all documents again from the first, as a part of the command that asks for more.
    std::function<void(const CommandCall&, Queue&)> remake;
    /// Documents follow that only `remake` can give.
    bool hasMore = false;

   private:
    friend class Cursors;

    uint64_t bytesInFile() const;
    /// Drops the documents that it holds.
    void clear();
    void refill(const CommandCall& call);

    struct Block {
      Allowance::Lease lease;
      std::string bytes;  ///< If it has a lease.
      uint64_t offset;
      size_t size;
    };

    Cursors* owner_;
    std::deque<Block> blocks_;
    /// The documents after those of the blocks.
    Buffer open_;
    /// In the first block, or with none in `open_`.
    size_t next_ = 0;
    uint64_t sealedBytes_ = 0;
    uint64_t taken_ = 0;
    /// Of the next that are added, as they have been taken before.
    uint64_t toSkip_ = 0;
  };

  /// Past `fileBytes`, the cursors that were read longest ago drop what they can make again. For the last two, zero is
  /// no limit.
  Cursors(Allowance& allowance, uint64_t fileBytes, size_t mostCursors, std::chrono::milliseconds idleTime);

  /// `{firstBatch, id, ns}`
  OwnedValue open(const std::string& name, Queue queue, Limits limits, Life life = Life::UntilIdle);
  /// `{nextBatch, id, ns}`
  OwnedValue more(const CommandCall& call, int64_t id, const std::string& name, Limits limits);
  /// False if there is no such cursor.
  bool close(int64_t id);
  void closeIdle();
  /// The right to keep a file open for `Queue::remake`. Null if too many are.
  std::shared_ptr<const void> claimDescriptor();

 private:
  using Clock = std::chrono::steady_clock;

  struct Cursor {
    Cursor(std::string space, Queue rest, Life span) : name(std::move(space)), life(span), queue(std::move(rest)) {}

    std::string name;
    Life life;
    Clock::time_point used = Clock::now();
    std::mutex reading;
    Queue queue;
  };

  bool hasExpired(const Cursor& cursor, Clock::time_point now) const;
  void makeRoom(uint64_t ownBytes);
  uint64_t spill(std::string_view bytes);
  void release(uint64_t offset, size_t size);

  Allowance& allowance_;
  uint64_t fileBytes_;
  size_t mostCursors_;
  std::chrono::milliseconds idleTime_;

  std::mutex fileMutex_;
  File file_;
  uint64_t fileEnd_ = 0;
  std::atomic<uint64_t> bytesInFile_ = 0;

  std::mutex mutex_;
  /// Each claim is a copy.
  std::shared_ptr<const void> descriptors_ = std::make_shared<char>();
  std::mt19937_64 ids_{std::random_device()()};
  std::map<int64_t, std::shared_ptr<Cursor>> cursors_;
};

}  // namespace mapfold
