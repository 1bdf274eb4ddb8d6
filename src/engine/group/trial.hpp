#pragma once

#include <map>
#include <string>
#include <vector>

#include "functors/parts.hpp"

namespace mapfold {

/// Tries a user's accumulator on the first values that one worker has for it, in all the ways that a large job would
/// use it. So a mistake shows on a small input too.
class Trial {
 public:
  /// `label` names the reducer in errors.
  Trial(const StateType& type, std::string label) : type_(type), label_(std::move(label)) {}

  /// False once it needs no more values.
  bool isOpen() const { return !closed_; }
  /// `group` is any bytes that tell the value's state from the others. `key` is asked for once in each group.
  void see(std::string_view group, const std::function<Value()>& key, Value value, const Origin& origin);
  /// Call it after each batch that it has seen, before those values reach a real state. Throws for a mistake.
  void endBatch();
  /// The same after the last.
  void finish();

  /// Some values of one state, in the order of their emits. The trial gives them positions of its own.
  struct Sample {
    OwnedValue key;
    std::vector<OwnedValue> values;
    /// A place can be found only while its batch lasts.
    std::string file;
    std::string collection;
  };

 private:
  bool isFull() const;
  void judge();

  const StateType& type_;
  std::string label_;
  std::map<std::string, Sample, std::less<>> samples_;
  size_t seen_ = 0;
  size_t kept_ = 0;
  size_t keptNulls_ = 0;
  size_t keptBytes_ = 0;
  size_t keptWhenJudged_ = 0;
  bool closed_ = false;
};

}  // namespace mapfold
