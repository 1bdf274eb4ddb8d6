#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "mapfold/value.hpp"

namespace mapfold {

/// A regular expression in MongoDB's dialect, PCRE2. It is immutable, so workers share it.
class Pattern {
 public:
  /// `regex` is text or a regex; `options` is text or null. A malformed pattern or option is a usage error.
  Pattern(Value regex, Value options);

  /// Throws if the search takes too many steps or too much memory: that is not the same as no match.
  bool foundIn(std::string_view text) const;
  /// As a value of type regex.
  Value source() const { return source_; }

 private:
  struct Compiled;

  OwnedValue source_;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace mapfold
