#include "input/bytes/byte_stream.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace mapfold {

std::string readUpTo(ByteStream& stream, size_t most) {
  Buffer bytes;
  for (size_t count = 1; count != 0 && bytes.size() < most; bytes.grow(count)) {
    const size_t size = std::clamp<size_t>(most - bytes.size(), 16, 64 << 10);
    count = stream.read(bytes.room(size), size);
  }
  return std::string(bytes.view());
}

size_t MemoryStream::read(char* to, size_t size) {
  const size_t count = bytes_.copy(to, size, used_);
  used_ += count;
  return count;
}

void Lookahead::putBack(std::string_view bytes) {
  Buffer joined;
  joined.append(bytes);
  joined.append(held());
  buffer_ = std::move(joined);
  used_ = 0;
}

bool Lookahead::readMore(size_t count) {
  buffer_.dropFront(std::exchange(used_, 0));
  const size_t got = ended_ ? 0 : source_->read(buffer_.room(count), count);
  buffer_.grow(got);
  ended_ = got == 0;
  return !ended_;
}

std::string_view Lookahead::peek(size_t count) {
  constexpr size_t kLeastRead = 1024;
  while (held().size() < count && readMore(std::clamp<size_t>(count - held().size(), kLeastRead, 1 << 20))) {
  }
  return held().substr(0, count);
}

bool Lookahead::startsWith(std::string_view bytes) {
  return (peek(1).empty() || bytes.starts_with(held().substr(0, bytes.size()))) && peek(bytes.size()) == bytes;
}

size_t Lookahead::read(char* to, size_t size) {
  if (held().empty()) return ended_ ? 0 : source_->read(to, size);
  const size_t count = held().copy(to, size);
  consume(count);
  return count;
}

size_t Decoder::read(char* to, size_t size) {
  for (;;) {
    const size_t before = in_->held().size();
    if (const size_t count = step(to, size)) return count;
    if (in_->held().size() == before && !in_->readMore()) break;
  }
  if (unfinished()) fail(kCutShort);
  return flush(to, size);
}

void Decoder::fail(std::string_view cause) const { throw Error(concat(what_, ' ', cause)); }

}  // namespace mapfold
