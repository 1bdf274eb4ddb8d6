#pragma once

#include <bitset>

#include "engine/job_context.hpp"
#include "engine/output.hpp"
#include "engine/shuffle.hpp"
#include "input/source.hpp"
#include "mapfold/selector.hpp"

namespace mapfold {

/// A reduce-side join. Each document is an entry whose group is its key and whose column is its side.
class JoinShuffle {
 public:
  /// Right comes first in a group: its documents are collected, and the left ones stream past them.
  enum Side : size_t { Right, Left };

  struct Rules {
    bool keepsLeft;
    bool keepsRight;
    /// Keys are lists or objects of parts, and one null part makes a key match nothing.
    bool compositeKeys;

    bool keeps(Side side) const { return side == Left ? keepsLeft : keepsRight; }
    bool canMatch(Value key) const;
  };

  struct Scanned {
    JobFacts facts;
    /// The `typeRank` of each key that can match.
    std::bitset<static_cast<size_t>(Type::MaxKey) + 1> keyTypes;
  };

  JoinShuffle(const Runtime& runtime, Rules rules) : shuffle_(runtime, {Column(), Column()}), rules_(rules) {}

  /// Call it once for each side. `key` has one argument.
  Scanned add(Side side, Source& source, const Selector& key);

  struct Paired {
    uint64_t keys;
    uint64_t results;
  };
  Paired pair(const Output& output) const;

 private:
  Shuffle shuffle_;
  Rules rules_;
};

}  // namespace mapfold
