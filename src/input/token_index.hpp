#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace mapfold {

/// Points into a list of offsets: of each bracket, comma, colon and opening quote, and the start of each other word.
using Token = const uint32_t*;

/// The tokens of a text, from simdjson's first stage. Once it is built, all strings of the text are known to be valid.
class TokenIndex {
 public:
  TokenIndex();
  ~TokenIndex();

  /// `text` must be followed by a NUL and `Buffer::kPadding`. The last three tokens stand at that NUL. Null if the text
  /// is blank or not UTF-8, or has a string that is not closed or holds a control character or a bad escape.
  Token build(std::string_view text);
  /// The first one in the text, or its end.
  const char* firstBackslash() const { return firstBackslash_; }
  /// The size of the largest text that needs no new memory.
  size_t capacity() const { return capacity_; }

 private:
  struct Scanner;

  std::unique_ptr<Scanner> scanner_;
  size_t capacity_ = 0;
  const char* firstBackslash_ = nullptr;
};

/// The first backslash, or `end`.
const char* findBackslash(const char* from, const char* end);

}  // namespace mapfold
