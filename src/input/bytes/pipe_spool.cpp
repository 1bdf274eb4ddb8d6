#include "input/bytes/pipe_spool.hpp"

#include <fcntl.h>

namespace mapfold {

class PipeSpool::Stream final : public ByteStream {
 public:
  Stream(PipeSpool& spool, std::function<void()> whileWaiting)
      : spool_(spool), whileWaiting_(std::move(whileWaiting)) {}

  size_t read(char* to, size_t size) override {
    const size_t count = spool_.readAt(offset_, to, size, whileWaiting_);
    offset_ += count;
    return count;
  }

 private:
  PipeSpool& spool_;
  std::function<void()> whileWaiting_;
  uint64_t offset_ = 0;
};

std::unique_ptr<ByteStream> PipeSpool::stream(std::function<void()> whileWaiting) {
  return std::make_unique<Stream>(*this, std::move(whileWaiting));
}

size_t PipeSpool::readAt(uint64_t offset, char* to, size_t size, const std::function<void()>& whileWaiting) {
  const std::lock_guard lock(mutex_);
  if (failure_ != nullptr) std::rethrow_exception(failure_);
  if (offset < size_) return kept_.readSomeAt(offset, to, size);
  if (ended_) return 0;
  if (pipe_ == nullptr) {
    pipe_ = std::make_shared<const SteadyFile>(path_);
    ::fcntl(pipe_->file().descriptor(), F_SETPIPE_SZ, 1 << 20);  // fewer, larger chunks
  }
  pipe_->file().awaitInput(whileWaiting);
  try {
    const size_t count = FileStream(pipe_).read(to, size);
    ended_ = count == 0;
    if (!keeps_) return count;
    if (!kept_.isOpen()) kept_ = File::temporary(tempDir_);
    kept_.write({to, count});
    size_ += count;
    return count;
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

}  // namespace mapfold
