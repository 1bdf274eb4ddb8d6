#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "mapfold/value.hpp"

namespace mapfold {

/// Where a document was read.
struct Place {
  std::string_view file;
  std::string_view collection;
  uint64_t line = 0;  ///< From 1. The document's number, where the input has no lines.

  /// "file:line"
  std::string toString() const { return std::string(file) + ':' + std::to_string(line); }
};

/// Works out places on demand, so that a scan counts no lines for each document.
class Locator {
 public:
  virtual Place locate(uint64_t mark) const = 0;

 protected:
  ~Locator() = default;
};

/// One input document. It and all values taken from it live until the functor returns.
class Document : public Value {
 public:
  /// A document that comes from no file, as in a unit test of a functor.
  explicit Document(Value value) : Value(value) {}
  Document(Value value, const Locator* locator, uint64_t mark) : Value(value), locator_(locator), mark_(mark) {}

  Place place() const { return locator_ != nullptr ? locator_->locate(mark_) : Place{}; }
  /// The name of the document's collection.
  std::string_view source() const { return place().collection; }
  uint64_t mark() const { return mark_; }

 private:
  const Locator* locator_ = nullptr;
  uint64_t mark_ = 0;
};

}  // namespace mapfold
