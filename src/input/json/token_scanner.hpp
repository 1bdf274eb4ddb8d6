#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace mapfold {

/// One way to find the tokens of a `TokenIndex`. It is made for texts of up to some size.
class TokenScanner {
 public:
  virtual ~TokenScanner() = default;
  /// The tokens have room for three more, and are none if the text is refused. `escapes` comes as the text, and may be
  /// changed for a shorter one with all of its escapes.
  virtual std::span<uint32_t> scan(std::string_view text, std::string_view& escapes) = 0;
};

/// It gives simdjson's tokens, and is quicker than simdjson on these processors.
std::unique_ptr<TokenScanner> makeAvx2Scanner(size_t capacity);

}  // namespace mapfold
