#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "base/file.hpp"

namespace mapfold {

class ByteStream {
 public:
  virtual ~ByteStream() = default;
  /// Waits for at least one byte. Zero at the end. `size` is 16 or more, so that any character fits.
  virtual size_t read(char* to, size_t size) = 0;
};

/// Up to `most` bytes, or a few more.
std::string readUpTo(ByteStream& stream, size_t most);

class MemoryStream final : public ByteStream {
 public:
  explicit MemoryStream(std::string bytes) : bytes_(std::move(bytes)) {}
  size_t read(char* to, size_t size) override;

 private:
  std::string bytes_;
  size_t used_ = 0;
};

/// Holds bytes of another stream, for a reader that looks ahead or takes them bit by bit.
class Lookahead final : public ByteStream {
 public:
  explicit Lookahead(std::unique_ptr<ByteStream> source) : source_(std::move(source)) {}

  std::string_view held() const { return buffer_.view().substr(used_); }
  void consume(size_t count) { used_ += count; }
  void putBack(std::string_view bytes);
  /// False at the end.
  bool readMore(size_t count = 64 << 10);
  /// The next bytes: fewer than `count` only at the end.
  std::string_view peek(size_t count);
  /// Reads no further than it must to tell, since a pipe may be slow.
  bool startsWith(std::string_view bytes);

  size_t read(char* to, size_t size) override;

 private:
  std::unique_ptr<ByteStream> source_;
  Buffer buffer_;
  size_t used_ = 0;
  bool ended_ = false;
};

/// A stream that is made from another one, step by step.
class Decoder : public ByteStream {
 public:
  size_t read(char* to, size_t size) final;

 protected:
  /// `what` starts its messages: "in.gz: the gzip data".
  Decoder(std::unique_ptr<Lookahead> in, std::string what) : in_(std::move(in)), what_(std::move(what)) {}
  /// Decodes some of what is held, and returns the size of the output.
  virtual size_t step(char* to, size_t size) = 0;
  virtual bool unfinished() const = 0;
  /// Gives what was held back for input that did not come.
  virtual size_t flush(char* /*to*/, size_t /*size*/) { return 0; }
  [[noreturn]] void fail(std::string_view cause) const;

  std::unique_ptr<Lookahead> in_;

 private:
  std::string what_;
};

inline constexpr std::string_view kCutShort = "is cut short: copy or download it again";

}  // namespace mapfold
