#pragma once

#include <optional>

#include "engine/stages/key_map.hpp"
#include "query/eval/expression.hpp"
#include "value/packed.hpp"
#include "value/values.hpp"

namespace mapfold {

/// What a lookup's further stages, or its search of a graph, gave for recent keys and variables. Without it, a key that
/// n documents share on each side would cost n sorts of n candidates. Each worker has its own.
class MatchMemo {
 public:
  /// It lasts until `settle`. Where there is no room for one, a null pointer stands in.
  struct Answer {
    std::span<const Value> matches;
    /// What they take here. Zero until they are known.
    size_t bytes;
  };

  explicit MatchMemo(size_t budget) : budget_(budget) {}

  /// These two name the document that `find` is about.
  void start() {
    question_.clear();
    question_.push(0);  // no key may be empty
  }
  void dependOn(Value value) { pack(question_, value); }
  Answer* find() { return isFull() || question_.size() > budget_ / 4 ? nullptr : &answers()[question_.view()]; }
  /// The same for rows that each depend on one small value. Sets `found[row]`.
  void findEach(Batch::Rows rows, ValueColumn values, Answer** found) {
    constexpr size_t kLongestQuestion = 1024;
    RowList tooLong;
    const auto questionOf = [&](Batch::Row row) {
      start();
      dependOn(values[row]);
      if (question_.size() > kLongestQuestion) tooLong.add(row);
      return question_.view().substr(0, kLongestQuestion + 1);
    };
    answers().locate(rows, questionOf, found);
    for (const size_t row : tooLong.rows()) found[row] = nullptr;
  }

  /// Whether it is known.
  bool recall(const Answer* answer) {
    const bool isKnown = answer != nullptr && answer->bytes != 0;
    recalled_ += isKnown ? 1 : 0;
    return isKnown;
  }
  void remember(Answer* answer, std::span<const Value> matches) {
    ++remembered_;
    if (answer == nullptr || isFull() || matches.size_bytes() > budget_ / 2) return;
    Arena& arena = answers_->arena();
    const size_t before = arena.usedBytes();
    const std::span<Value> copies = arena.allocateArray<Value>(matches.size());
    for (size_t i = 0; i < copies.size(); ++i) {
      copies[i] = deepCopy(matches[i], arena);
      if (arena.usedBytes() - before > budget_ / 2) return;
    }
    *answer = {copies, arena.usedBytes() - before + sizeof(Answer)};
  }

  /// Forgets all, if it is full.
  void settle() {
    if (!isFull()) return;
    isFutile_ = std::exchange(recalled_, 0) < std::exchange(remembered_, 0);
    answers_.reset();
  }
  /// It is hardly ever asked the same twice, or when it was last full, it had been told more than it had given.
  bool isFutile() const { return isFutile_ || (remembered_ > kEnoughToTell && recalled_ < remembered_ / 64); }
  bool empty() const { return !answers_; }

 private:
  static constexpr uint64_t kEnoughToTell = 4096;

  bool isFull() const { return answers_ && answers_->bytes() > budget_; }
  KeyMap<Answer>& answers() { return answers_ ? *answers_ : answers_.emplace(); }

  size_t budget_;
  Buffer question_;
  std::optional<KeyMap<Answer>> answers_;
  uint64_t recalled_ = 0;
  uint64_t remembered_ = 0;
  bool isFutile_ = false;
};

}  // namespace mapfold
