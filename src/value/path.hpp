#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/known_text.hpp"
#include "base/text.hpp"
#include "mapfold/value.hpp"
#include "value/partial.hpp"

namespace mapfold {

/// One name of a path: a field, or an index where the value is an array.
struct PathStep {
  static constexpr size_t kNoIndex = SIZE_MAX;

  explicit PathStep(std::string_view text) : name(text), index(arrayIndex(text).value_or(kNoIndex)) {}

  bool isIndex() const { return index != kNoIndex; }
  bool operator==(const PathStep& other) const { return name.text() == other.name.text(); }

  /// Missing if there is no such field, or if the value is no object.
  Value fieldOf(Value object) const {
    if (!object.isObject()) return {};
    for (const Field& field : heldFields(object)) {
      if (name.equals(field.name)) return field.value;
    }
    return isPartial(object) ? object[name.text()] : Value();  // which throws
  }

  KnownText name;
  size_t index;
};

using Path = std::vector<PathStep>;
using PathView = std::span<const PathStep>;

/// The steps between the dots of a text.
Path splitPath(std::string_view text);
/// The names with dots between them.
std::string dottedPath(PathView path);

/// Follows a path through objects, and leaves in it the steps that remain: none, unless the result is an array.
/// Filters, sorts, `$expr` and functors differ only in what they do then.
inline Value walk(Value value, PathView& path) {
  for (; !path.empty() && !value.isArray(); path = path.subspan(1)) value = path[0].fieldOf(value);
  return value;
}

/// Follows a path to its end, and enters an array only by an index.
inline Value valueAt(Value value, PathView path) {
  for (value = walk(value, path); !path.empty(); value = walk(value, path)) {
    value = value[path[0].index];
    path = path.subspan(1);
  }
  return value;
}

/// The parts of documents that something reads, as a tree of field names. A path stands for all of its value, and for
/// all of any array on its way, so every reader finds in these parts what it would find in the whole.
class PathSet {
 public:
  struct Branch;

  /// Nothing at all.
  PathSet() = default;
  static PathSet all();

  void add(PathView path);
  void add(const PathSet& other);

  bool isAll() const { return all_; }
  /// In byte order of their names. None if `isAll`.
  const std::vector<Branch>& branches() const { return branches_; }
  /// As expressions write them. All of the document is the one path `this`.
  std::vector<std::string> spelt() const;

  bool operator==(const PathSet& other) const;

 private:
  PathSet& branch(const std::string& name);

  bool all_ = false;
  std::vector<Branch> branches_;
};

struct PathSet::Branch {
  std::string name;
  PathSet inner;
  bool operator==(const Branch& other) const = default;
};

}  // namespace mapfold
