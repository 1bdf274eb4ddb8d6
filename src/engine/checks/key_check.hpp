#pragma once

#include <array>
#include <mutex>
#include <string>
#include <vector>

#include "query/eval/path_demand.hpp"

/// The strict check of a join or a lookup: its two sides must share a type of key.
namespace mapfold {

/// What one side has shown of one part of its keys.
struct KeyPart {
  void add(Value key) { types |= key.isNull() ? 0 : typeBit(key.type()); }

  /// As it was written.
  std::string text;
  TypeSet types = 0;
};

/// The keys of one side of a join. A key of several parts is an array or an object of them.
class KeyTypes {
 public:
  explicit KeyTypes(const std::vector<std::string>& parts = {});

  void add(Value key) {
    if (parts_.size() == 1) return parts_[0].add(key);
    for (size_t i = 0; i < parts_.size(); ++i) parts_[i].add(key.isArray() ? key[i] : key.fields()[i].value);
  }
  void add(size_t part, Value key) { parts_[part].add(key); }
  void merge(const KeyTypes& other);
  const std::vector<KeyPart>& parts() const { return parts_; }

 private:
  std::vector<KeyPart> parts_;
};

/// What all workers have seen of both sides.
class JoinCheck {
 public:
  enum Side : size_t { Left, Right };

  /// Any thread may call it.
  void add(Side side, const KeyTypes& types);
  /// In a strict job, it throws for the first part that cannot match, with a remedy. `label` names the stage.
  void judge(const std::string& label = "") const;

 private:
  std::mutex mutex_;
  std::array<KeyTypes, 2> sides_{KeyTypes(), KeyTypes()};
};

}  // namespace mapfold
