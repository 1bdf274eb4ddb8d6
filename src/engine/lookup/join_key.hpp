#pragma once

#include <memory>
#include <vector>

#include "base/mixing.hpp"
#include "engine/checks/key_check.hpp"
#include "query/mongo/conditions.hpp"
#include "query/mongo/expr.hpp"

namespace mapfold {

/// What a `$lookup` finds its candidates by. Documents that match share a hash, and others seldom do. Each worker has
/// its own.
class JoinKey {
 public:
  /// Every document has it where there is no key. One whose key cannot be worked out has it too.
  static constexpr uint64_t kAnyHash = 0;

  /// The expressions of one side. With `isList`, there is one, and each of its elements is a key.
  struct Side {
    std::vector<Expr> parts;
    bool isList = false;
    /// The parts as they were written.
    std::vector<std::string> texts{};
  };

  /// `localField` and `foreignField`. If it `recurses`, the foreign documents have both, and null matches no missing
  /// field.
  JoinKey(Path local, Path foreign, bool recurses = false);
  /// By expressions that must be equal, of the variables and of the foreign document. With none, all are candidates.
  JoinKey(Side local, Side foreign)
      : localTypes(local.texts),
        foreignTypes(foreign.texts),
        localSide_(std::move(local)),
        foreignSide_(std::move(foreign)) {}
  JoinKey(const JoinKey&) = delete;

  bool byFields() const { return !local_.empty(); }
  PathSet foreignPaths() const;

  void hashForeign(const Document& document, Arena& arena, std::vector<uint64_t>& hashes);
  /// Takes the next local document, whose variables must be set, and appends the hashes to look for. False if any
  /// document may match.
  bool hashLocal(Value document, Arena& arena, std::vector<uint64_t>& hashes);
  /// By fields: whether the foreign document matches the last local one.
  bool matches(Value foreign, Arena& arena);
  /// By fields: the keys of the last local document.
  std::span<const Value> localValues() const { return localValues_; }

  // If it recurses.
  /// Stands in for `hashLocal`, with one key.
  uint64_t hashAlone(Value key);
  /// Sets `keys` to those that a match leads to.
  void collectNext(Value match, std::vector<Value>& keys) const;

  // By fields, where neither path meets an array, there is one key on each side.
  const Path& localPath() const { return local_; }
  const Path& foreignPath() const { return foreign_; }
  /// Never `kAnyHash`.
  uint64_t hashOf(Value key) {
    if (key.type() != Type::Int32) return hashOfAny({&key, 1});
    return mixed(static_cast<uint64_t>(key.bits()));
  }

  /// Of the keys that it has hashed.
  KeyTypes localTypes;
  KeyTypes foreignTypes;

 private:
  static uint64_t mixed(uint64_t bits) { return mixedBits(bits) | 1; }
  uint64_t hashOfAny(std::span<const Value> parts);
  bool hashSide(const Side& side, const Document& document, Arena& arena, std::vector<uint64_t>& hashes);
  void collectForeign(Value document, Arena& arena);

  Path local_;
  Path foreign_;
  bool recurses_ = false;
  Condition collector_;
  std::vector<Value> localValues_;
  std::vector<Value> foreignValues_;

  Side localSide_;
  Side foreignSide_;
  Buffer bytes_;
};

}  // namespace mapfold
