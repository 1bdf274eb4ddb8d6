#pragma once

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

/// Why nothing can match, with a remedy. Empty if something may.
std::string explainUnlikeKeys(const KeyPart& left, const KeyPart& right);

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
  /// As `explainUnlikeKeys`, for the first part that cannot match.
  std::string explainUnlike(const KeyTypes& right) const;

 private:
  std::vector<KeyPart> parts_;
};

}  // namespace mapfold
