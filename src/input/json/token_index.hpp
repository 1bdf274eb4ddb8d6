#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/instruction_set.hpp"
#include "input/json/token_scanner.hpp"

namespace mapfold {

/// Points into a list of offsets: of each bracket, comma, colon and opening quote, and the start of each other word.
using Token = const uint32_t*;

/// The tokens of a text. It proves all strings valid, but for their escapes.
class TokenIndex {
 public:
  explicit TokenIndex(InstructionSet set) : set_(set) {}

  /// `text` must be followed by a NUL and `Buffer::kPadding`. The last three tokens stand at that NUL. Null if the text
  /// is blank or not UTF-8, or has a string that is not closed or holds a control character.
  Token build(std::string_view text);
  /// A text with all escapes of that one, and padded as it is. Empty if there are none.
  std::string_view escapes() const { return escapes_; }
  /// Up to the end of the text.
  size_t tokensFrom(Token token) const { return static_cast<size_t>(end_ - token); }
  /// The size of the largest text that needs no new memory.
  size_t capacity() const { return capacity_; }

 private:
  const InstructionSet set_;
  std::unique_ptr<TokenScanner> scanner_;
  size_t capacity_ = 0;
  Token end_ = nullptr;
  std::string_view escapes_;
};

}  // namespace mapfold
