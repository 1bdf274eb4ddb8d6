#pragma once

#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace mapfold {

/// A text that is compared with many others. The comparison is a few loads, with no call.
class KnownText {
 public:
  explicit KnownText(std::string_view text) : head_(headOf(text)), text_(text) {}

  const std::string& text() const { return text_; }

  bool equals(std::string_view other) const {
    const size_t size = text_.size();
    if (other.size() != size || headOf(other) != head_) return false;
    for (size_t end = size; end > 8; end -= 8) {
      if (loadBytes<uint64_t>(other.data() + end - 8) != loadBytes<uint64_t>(text_.data() + end - 8)) return false;
    }
    return true;
  }

 private:
  /// The first 8 bytes, or all of fewer.
  static uint64_t headOf(std::string_view text) {
    const char* bytes = text.data();
    const size_t size = text.size();
    if (size >= 8) return loadBytes<uint64_t>(bytes);
    if (size >= 4) return loadBytes<uint32_t>(bytes) | uint64_t{loadBytes<uint32_t>(bytes + size - 4)} << 32;
    const auto byte = [bytes](size_t at) { return uint64_t{static_cast<uint8_t>(bytes[at])}; };
    return size == 0 ? 0 : byte(0) | byte(size / 2) << 8 | byte(size - 1) << 16;
  }

  uint64_t head_;
  std::string text_;
};

}  // namespace mapfold
