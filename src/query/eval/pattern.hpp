#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "mapfold/value.hpp"
#include "query/eval/policy.hpp"

namespace mapfold {

/// A regular expression in MongoDB's dialect, PCRE2. It is immutable, so workers share it.
class Pattern {
 public:
  class Match {
   public:
    Match(std::string_view text, const size_t* offsets) : text_(text), offsets_(offsets) {}

    size_t start() const { return offsets_[0]; }
    size_t end() const { return offsets_[1]; }
    /// Group 0 is the whole match. None if the group took no part in it.
    std::optional<std::string_view> group(size_t number) const {
      const size_t start = offsets_[2 * number];
      if (start == SIZE_MAX) return std::nullopt;
      return text_.substr(start, offsets_[2 * number + 1] - start);
    }

   private:
    std::string_view text_;
    const size_t* offsets_;
  };

  /// `regex` is text or a regex; `options` is text or null. A malformed pattern or option is a usage error.
  /// With `Policy::Strict`, classes such as `\w` and `\b` are Unicode's. MongoDB's are ASCII's.
  Pattern(Value regex, Value options, Policy rules = Policy::Mongo);

  /// Throws if the search takes too many steps or too much memory: that is not the same as no match.
  bool foundIn(std::string_view text) const;
  /// The first match that starts at `from` or later. It lasts until this thread's next search. Throws as `foundIn`.
  /// With `from` above 0, the text must have been searched from 0 before, which checks its UTF-8.
  /// `mustMove` passes over an empty match at `from`.
  std::optional<Match> find(std::string_view text, size_t from = 0, bool mustMove = false) const;
  /// `visit` must not search.
  template <class Visit>
  void forEachMatch(std::string_view text, Visit visit) const {
    for (auto match = find(text); match; match = find(text, match->end(), match->start() == match->end()))
      visit(*match);
  }
  size_t groupCount() const;
  /// As a value of type regex.
  Value source() const { return source_; }

 private:
  struct Compiled;

  [[noreturn]] void giveUp(std::string_view text, int code) const;

  OwnedValue source_;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace mapfold
