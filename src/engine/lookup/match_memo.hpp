#pragma once

#include <string>
#include <unordered_map>

#include "engine/exec/gathering.hpp"
#include "value/packed.hpp"

namespace mapfold {

/// What a lookup's further stages gave for recent keys and variables. Without it, a key that n documents share on each
/// side would cost n sorts of n candidates. Each worker has its own.
class MatchMemo {
 public:
  explicit MatchMemo(size_t budget) : budget_(budget) {}

  /// These two name the document that the others are about.
  void start() { question_.clear(); }
  void dependOn(Value value) { pack(question_, value); }

  /// Adds the document's matches, if they are known.
  bool recall(Gathering& matches) const {
    const auto known = answers_.find(std::string(question_.view()));
    if (known == answers_.end()) return false;
    for (ByteReader in(matches.arena().copy(known->second)); !in.atEnd();) matches.add(unpack(in, matches.arena()));
    return true;
  }

  void remember(std::span<const Value> matches) {
    constexpr size_t kEntryBytes = 128;
    const size_t own = question_.size() + kEntryBytes;
    Buffer packed;
    for (const Value match : matches) {
      pack(packed, match);
      if (own + packed.size() > budget_ / 2) return;
    }
    if ((bytes_ += own + packed.size()) > budget_) {
      answers_.clear();
      bytes_ = own + packed.size();
    }
    answers_.emplace(question_.view(), packed.view());
  }

  bool empty() const { return answers_.empty(); }

 private:
  size_t budget_;
  size_t bytes_ = 0;
  Buffer question_;
  std::unordered_map<std::string, std::string> answers_;
};

}  // namespace mapfold
