#include "session/cursors.hpp"

#include <fcntl.h>

#include <algorithm>
#include <vector>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "store/side_files.hpp"
#include "value/packed.hpp"

namespace mapfold {
namespace {

constexpr size_t kBlockBytes = 128 << 10;

/// No less than a value takes in BSON, with its type and an index as its name.
size_t bsonBound(Value value) {
  constexpr size_t kOverhead = 18;
  size_t size = kOverhead;
  if (value.isArray()) {
    for (const Value element : value.elements()) size += bsonBound(element);
  } else if (value.isObject()) {
    constexpr size_t kIndexDigits = 8;
    for (const Field& field : value.fields()) size += field.name.size() + bsonBound(field.value) - kIndexDigits;
  } else {
    size += value.size();
  }
  return size;
}

OwnedValue cursorReply(std::string_view batchName, Value batch, int64_t id, const std::string& name) {
  return object({{batchName, batch}, {"id", Value::fromBits(Type::Int64, id)}, {"ns", name}});
}

}  // namespace

uint64_t Cursors::Queue::bytesInFile() const {
  uint64_t bytes = 0;
  for (const Block& block : blocks_) bytes += block.lease ? 0 : block.size;
  return bytes;
}

void Cursors::Queue::clear() {
  for (const Block& block : blocks_) {
    if (!block.lease) owner_->release(block.offset, block.size);
  }
  blocks_.clear();
  open_ = Buffer();
  next_ = 0;
}

/// Only once, or two large cursors that are read in turn would put each other out for ever.
void Cursors::Queue::refill(const CommandCall& call) {
  toSkip_ = taken_;
  hasMore = false;
  std::exchange(remake, nullptr)(call, *this);
  seal();
}

void Cursors::Queue::add(Value document) {
  if (toSkip_ != 0) return void(--toSkip_);
  if (open_.size() >= kBlockBytes) seal();
  pack(open_, document);
}

void Cursors::Queue::seal() {
  if (open_.empty()) return;
  Block block{owner_->allowance_.take(open_.size()), "", 0, open_.size()};
  if (block.lease) {
    block.bytes = open_.view();
  } else {
    block.offset = owner_->spill(open_.view());
  }
  blocks_.push_back(std::move(block));
  sealedBytes_ += open_.size();
  open_ = Buffer();
}

OwnedValue Cursors::Queue::take(Limits limits) {
  Arena arena;
  std::vector<Value> batch;
  for (size_t bytes = 0; !empty() && batch.size() < limits.documents;) {
    std::string_view packed = open_.view().substr(blocks_.empty() ? next_ : 0);
    if (!blocks_.empty()) {
      const Block& block = blocks_.front();
      const std::span<char> copy = arena.allocateArray<char>(block.size - next_);
      block.lease ? void(block.bytes.copy(copy.data(), copy.size(), next_))
                  : owner_->file_.readAt(block.offset + next_, copy.data(), copy.size());
      packed = {copy.data(), copy.size()};
    }
    for (ByteReader in(packed); !in.atEnd();) {
      const size_t before = in.rest().size();
      const Value document = unpack(in, arena);
      bytes += bsonBound(document);
      if (batch.size() == limits.documents || (bytes > limits.bytes && !batch.empty())) return batch;
      batch.push_back(document);
      ++taken_;
      next_ += before - in.rest().size();
    }
    if (blocks_.empty()) break;
    if (!blocks_.front().lease) owner_->release(blocks_.front().offset, blocks_.front().size);
    blocks_.pop_front();
    next_ = 0;
  }
  return batch;
}

Cursors::Cursors(Allowance& allowance, uint64_t fileBytes, size_t mostCursors, std::chrono::milliseconds idleTime)
    : allowance_(allowance), fileBytes_(fileBytes), mostCursors_(mostCursors), idleTime_(idleTime) {}

bool Cursors::hasExpired(const Cursor& cursor, Clock::time_point now) const {
  return idleTime_.count() != 0 && cursor.life == Life::UntilIdle && now - cursor.used > idleTime_;
}

uint64_t Cursors::spill(std::string_view bytes) {
  const std::lock_guard lock(fileMutex_);
  if (!file_.isOpen()) file_ = File::temporary(allowance_.folder());
  writeAt(file_, fileEnd_, bytes);
  bytesInFile_ += bytes.size();
  return std::exchange(fileEnd_, fileEnd_ + bytes.size());
}

void Cursors::release(uint64_t offset, size_t size) {
  const std::lock_guard lock(fileMutex_);
  if ((bytesInFile_ -= size) == 0) {
    file_ = File();
    fileEnd_ = 0;
  } else {
    ::fallocate(file_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
                static_cast<off_t>(size));
  }
}

void Cursors::makeRoom(uint64_t ownBytes) {
  const std::lock_guard lock(mutex_);
  if (bytesInFile_ <= std::max(fileBytes_, ownBytes)) return;
  std::vector<Cursor*> others;
  others.reserve(cursors_.size());
  for (const auto& [id, cursor] : cursors_) others.push_back(cursor.get());
  std::ranges::sort(others, {}, &Cursor::used);
  uint64_t kept = 0;
  for (Cursor* other : others) {
    const std::unique_lock reading(other->reading, std::try_to_lock);
    if (!reading) continue;
    if (other->queue.remake && bytesInFile_ > fileBytes_ && other->queue.bytesInFile() != 0) {
      other->queue.clear();
      other->queue.hasMore = true;
    }
    kept += other->queue.bytesInFile();
  }
  if (kept <= fileBytes_ || kept <= std::filesystem::space(allowance_.folder()).available) return;
  throw failure(Code::OperationFailed,
                concat("open cursors hold ", kept >> 20, " MiB in ", allowance_.folder().string(),
                       ", which is more than is left there: close some, or read them to their end"));
}

OwnedValue Cursors::open(const std::string& name, Queue queue, Limits limits, Life life) {
  const OwnedValue batch = queue.take(limits);
  if ((queue.empty() && !queue.hasMore) || life == Life::OneBatch) return cursorReply("firstBatch", batch, 0, name);
  queue.seal();
  closeIdle();
  if (const uint64_t bytes = queue.bytesInFile(); bytes != 0) {
    makeRoom(bytes);
  } else if (!queue.hasMore) {
    queue.remake = nullptr;
  }
  const auto cursor = std::make_shared<Cursor>(name, std::move(queue), life);
  std::unique_lock lock(mutex_);
  if (mostCursors_ != 0 && cursors_.size() >= mostCursors_) {
    throw failure(Code::OperationFailed,
                  concat(mostCursors_, " cursors are open, which is the limit: close some, or read them to their end"));
  }
  int64_t id = 0;
  while (id == 0 || !cursors_.try_emplace(id, cursor).second) id = static_cast<int64_t>(ids_() >> 1);
  lock.unlock();
  return cursorReply("firstBatch", batch, id, name);
}

OwnedValue Cursors::more(const CommandCall& call, int64_t id, const std::string& name, Limits limits) {
  std::unique_lock lock(mutex_);
  const auto found = cursors_.find(id);
  if (found == cursors_.end() || hasExpired(*found->second, Clock::now())) {
    throw failure(Code::CursorNotFound, concat("cursor id ", id, " not found: it has ended, or was idle for too long"));
  }
  const std::shared_ptr<Cursor> cursor = found->second;
  if (cursor->name != name) throw refusal(Code::Unauthorized, concat("the cursor belongs to ", cursor->name));
  cursor->used = Clock::now();
  lock.unlock();
  const std::lock_guard reading(cursor->reading);
  try {
    Queue& queue = cursor->queue;
    if (queue.empty() && queue.hasMore) queue.refill(call);
    const OwnedValue batch = queue.take(limits);
    if (queue.empty() && !queue.hasMore) close(std::exchange(id, 0));
    return cursorReply("nextBatch", batch, id, name);
  } catch (...) {
    close(id);  // or it would go on without the documents that were taken
    throw;
  }
}

bool Cursors::close(int64_t id) {
  const std::lock_guard lock(mutex_);
  return cursors_.erase(id) != 0;
}

std::shared_ptr<const void> Cursors::claimDescriptor() {
  // With a server's connections and the collections that it writes, they stay under the usual limit of 1,024.
  constexpr int kMostOpenFiles = 64;
  const std::lock_guard lock(mutex_);
  return descriptors_.use_count() <= kMostOpenFiles ? descriptors_ : nullptr;
}

void Cursors::closeIdle() {
  if (idleTime_.count() == 0) return;
  const std::lock_guard lock(mutex_);
  std::erase_if(cursors_, [this, now = Clock::now()](const auto& each) { return hasExpired(*each.second, now); });
}

}  // namespace mapfold
