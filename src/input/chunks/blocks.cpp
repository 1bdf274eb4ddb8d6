#include "input/chunks/blocks.hpp"

#include <algorithm>
#include <utility>

namespace mapfold {
namespace {

/// Thrown to leave a read that waits on a pipe.
struct Stopped {};

constexpr size_t kMostOpenFiles = 16;
/// To read ahead pays while it holds a good part of a file, and more only costs fresh pages.
constexpr uint64_t kMostAheadBytes = 256 << 20;

}  // namespace

BlockDealer::BlockDealer(std::span<const InputFile> files, const ScanSettings& settings)
    : files_(files),
      settings_(settings),
      opener_({settings.read.encoding, settings.memory,
               [this] {
                 settings_.interrupt.check();
                 if (stopped_) throw Stopped();
                 if (settings_.progress) settings_.progress({bytesRead_});
               },
               &bytesRead_}) {}

bool BlockDealer::deal(Buffer& storage, Dealt& block) {
  Lock lock(mutex_);
  const bool more = awaitTurn(lock);
  block.ticket = tickets_++;
  if (!more) return false;
  Feed& feed = feeds_.front();
  block.file = &files_[feed.index];
  if (!feed.ahead.empty()) {
    block.size = feed.ahead.front().size;
    spare_.push_back(std::exchange(storage, std::move(feed.ahead.front().storage)));
    feed.ahead.pop_front();
    aheadBytes_ -= kHeadroom + settings_.chunkBytes;
  }
  if (block.size == 0 && feed.failure != nullptr) {
    stopped_ = true;
    std::rethrow_exception(feed.failure);
  }
  if (stopped_ && block.size == 0) return false;

  OpenedInput& opened = *feed.opened;
  const std::shared_ptr<const SteadyFile> plain = opened.stream == nullptr ? opened.file : nullptr;
  const uint64_t offset = opened.start;
  if (plain != nullptr) {
    block.size = std::min<uint64_t>(settings_.chunkBytes, opened.end - offset);
    opened.start += block.size;
  }
  block.endsFile = plain != nullptr ? opened.start == opened.end : block.size == 0;
  if (block.endsFile) {
    aheadBytes_ -= feed.stateBytes;
    feeds_.pop_front();
  }
  lock.unlock();
  char* to = storage.room(kHeadroom + block.size) + kHeadroom;
  if (plain != nullptr) {
    plain->readAt(offset, to, block.size);
    bytesRead_ += block.size;
  }
  return true;
}

/// Until the first feed has a block, or is free and has no more to decode. False if no more blocks are wanted, or left.
bool BlockDealer::awaitTurn(Lock& lock) {
  for (bool hasDecoded = false; !stopped_ && (!feeds_.empty() || nextFile_ != files_.size());) {
    if (feeds_.empty()) feeds_.push_back({nextFile_++});
    Feed& first = feeds_.front();
    // While others wait for its blocks, a worker goes on decoding: to hand that over would leave the stream idle.
    hasDecoded = first.canAdvance() && first.ahead.size() <= (hasDecoded ? idle_ : 0);
    if (hasDecoded) {
      decode(first, lock);
    } else if (!first.busy || !first.ahead.empty()) {
      return true;
    } else if (Feed* later = feedToReadAhead()) {
      decode(*later, lock);
    } else {
      const uint64_t seen = releases_;
      ++idle_;
      lock.unlock();
      released_.await(seen + 1);
      lock.lock();
      --idle_;
    }
  }
  return false;
}

BlockDealer::Feed* BlockDealer::feedToReadAhead() {
  const uint64_t budget = std::min(settings_.memory / 16, kMostAheadBytes);
  if (aheadBytes_ + kHeadroom + settings_.chunkBytes > budget) return nullptr;
  for (Feed& feed : feeds_) {
    if (feed.canAdvance()) return &feed;
  }
  if (nextFile_ == files_.size() || feeds_.size() == kMostOpenFiles) return nullptr;
  // A pipe may never answer, and an archive's members share one reader.
  const InputFile& file = files_[nextFile_];
  const size_t stateBytes = codecOf(FileName(file.path).compression).stateBytes;
  if (file.size == 0 || file.path == "-" || file.archive != nullptr || aheadBytes_ + stateBytes > budget)
    return nullptr;
  aheadBytes_ += stateBytes;
  return &feeds_.emplace_back(Feed{.index = nextFile_++, .stateBytes = stateBytes});
}

/// Opens the file if need be, and reads a block if it is a stream, both with no lock. A failure waits for its turn.
void BlockDealer::decode(Feed& feed, Lock& lock) {
  Buffer storage;
  if (!spare_.empty()) {
    storage = std::move(spare_.back());
    spare_.pop_back();
  }
  feed.busy = true;
  lock.unlock();
  size_t size = 0;
  try {
    if (!feed.opened) feed.opened = opener_.open(files_.subspan(feed.index));
    if (ByteStream* stream = feed.opened->stream.get()) {
      const size_t room = std::max<size_t>(settings_.chunkBytes, 16);
      size = stream->read(storage.room(kHeadroom + room) + kHeadroom, room);
      feed.ended = size == 0;
    }
  } catch (const Stopped&) {
    feed.ended = true;
  } catch (...) {
    feed.failure = std::current_exception();
    feed.ended = true;
  }
  lock.lock();
  feed.busy = false;
  ++releases_;
  released_.next();
  if (size == 0) return spare_.push_back(std::move(storage));
  feed.ahead.push_back({std::move(storage), size});
  aheadBytes_ += kHeadroom + settings_.chunkBytes;
}

}  // namespace mapfold
