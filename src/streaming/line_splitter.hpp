#pragma once

#include <cstring>
#include <string_view>
#include <utility>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace mapfold {

/// Turns CR LF and a lone CR into LF, as Hadoop's line reader does, in text that arrives in pieces.
class LineEndFixer {
 public:
  /// The result lasts until the next call.
  std::string_view fix(std::string_view bytes) {
    if (bytes.empty()) return bytes;
    if (std::exchange(afterReturn_, bytes.ends_with('\r')) && bytes.starts_with('\n')) bytes.remove_prefix(1);
    size_t end = bytes.find('\r');
    if (end == std::string_view::npos) return bytes;
    fixed_.clear();
    for (; end != std::string_view::npos; end = bytes.find('\r')) {
      fixed_.append(bytes.substr(0, end));
      fixed_.push('\n');
      bytes.remove_prefix(end + (bytes.substr(end).starts_with("\r\n") ? 2 : 1));
    }
    fixed_.append(bytes);
    return fixed_.view();
  }

 private:
  bool afterReturn_ = false;
  Buffer fixed_;
};

/// Cuts what a command writes into lines, without their ends.
class LineSplitter {
 public:
  template <class Visit>
  void take(std::string_view bytes, const Visit& visit) {
    bytes = ends_.fix(bytes);
    for (size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos; bytes.remove_prefix(end + 1)) {
      if (open_.empty()) [[likely]] {
        visit(bytes.substr(0, end));
      } else {
        open_.append(bytes.substr(0, end));
        finish(visit);
      }
    }
    open_.append(bytes);
  }
  /// Visits a last line that has no end.
  template <class Visit>
  void finish(const Visit& visit) {
    if (!open_.empty()) visit(open_.view());
    open_.clear();
  }
  size_t openBytes() const { return open_.size(); }

 private:
  LineEndFixer ends_;
  Buffer open_;
};

}  // namespace mapfold
