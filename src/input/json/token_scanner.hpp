#pragma once

#include <span>

#include "input/json/token_index.hpp"

namespace mapfold {

/// It is made for texts of up to some size.
class TokenIndex::Scanner {
 public:
  virtual ~Scanner() = default;
  /// The tokens have room for three more, and are none if the text is refused. `escapes` comes as the text from its
  /// first backslash on, and may be narrowed.
  virtual std::span<uint32_t> scan(std::string_view text, std::string_view& escapes) = 0;
};

/// It gives simdjson's tokens, and is quicker than simdjson on these processors.
std::unique_ptr<TokenIndex::Scanner> makeAvx2Scanner(size_t capacity);

}  // namespace mapfold
