#pragma once

#include <array>
#include <deque>
#include <span>
#include <string_view>

#include "base/simd.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

struct KnownName;

/// The names that have stood at one place: first in some object, or after some other names.
struct NameChoice {
  /// The one that `text` starts with, if any. `text` is readable for `KnownName::kMostBytes`.
  KnownName* find(const char* text) const;

  KnownName* first = nullptr;
  /// It takes no more names.
  bool closed = false;
};

struct KnownName {
  static constexpr size_t kMostBytes = 48;

  [[gnu::always_inline]] bool starts(const char* text) const {
    const auto differing = [&](size_t at) {
      return Block::maskOf(loadBytes<Block::Lane>(text + at) == loadBytes<Block::Lane>(&spelling[at])) ^ 0xffff;
    };
    if ((differing(0) & used) != 0) return false;
    return used <= 0xffff || ((differing(16) << 16 | differing(32) << 32) & used) == 0;
  }

  /// From the opening quote to the colon.
  std::array<char, kMostBytes> spelling{};
  uint64_t used = 0;  ///< A bit for each byte of the spelling.
  size_t size = 0;    ///< Of the name alone.
  KnownName* other = nullptr;
  NameChoice next{};
  NameChoice inner{};  ///< For an object in this field's value.
};

[[gnu::always_inline]] inline KnownName* NameChoice::find(const char* text) const {
  KnownName* name = first;
  while (name != nullptr && !name->starts(text)) name = name->other;
  return name;
}

/// A tree of the field names that a parser has met. Documents of one collection tend to be alike, and a name that is
/// found here takes one comparison: it has no escape, and differs from the earlier names of its object.
class KnownNames {
 public:
  /// Adds the name that `spelling` has, after the `earlier` fields of its object. Null if it is not fit to be known.
  KnownName* learn(NameChoice& choice, std::string_view spelling, std::span<const Field> earlier);

  NameChoice top{};
  /// For objects inside a field whose name is not known.
  NameChoice none{.closed = true};

 private:
  std::deque<KnownName> names_;
};

}  // namespace mapfold
