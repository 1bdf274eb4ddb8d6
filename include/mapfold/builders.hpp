#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mapfold/value.hpp"

namespace mapfold {

/// Makes an object a field at a time. It owns all that it is given, and stands wherever an `OwnedValue` can.
class ObjectBuilder {
 public:
  /// A name that is set again keeps its place, and has its last value.
  ObjectBuilder& set(std::string_view name, OwnedValue value) {
    fields_.emplace_back(name, std::move(value));
    return *this;
  }
  bool empty() const { return fields_.empty(); }
  OwnedValue toValue() const;

 private:
  std::vector<std::pair<std::string, OwnedValue>> fields_;
};

/// The same for an array.
class ArrayBuilder {
 public:
  ArrayBuilder& add(OwnedValue value) {
    elements_.push_back(std::move(value));
    return *this;
  }
  bool empty() const { return elements_.empty(); }
  size_t size() const { return elements_.size(); }
  OwnedValue toValue() const;

 private:
  std::vector<OwnedValue> elements_;
};

}  // namespace mapfold
