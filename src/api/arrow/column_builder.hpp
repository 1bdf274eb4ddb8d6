#pragma once

#include <string>
#include <vector>

#include "api/arrow/owned.hpp"
#include "api/arrow/shape.hpp"
#include "base/bytes.hpp"

namespace mapfold::arrow {

Owned<ArrowSchema> schemaOf(const Shape& shape, const std::string& timezone);

/// Makes one array, of values that the shape has been settled on.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(const Shape& shape);

  /// A missing value is null.
  void add(Value value);
  Owned<ArrowArray> finish() &&;

 private:
  void addNull();
  void addFields(std::span<const Field> fields);
  void endAt(size_t offset);

  const Shape& shape_;
  size_t length_ = 0;
  /// Validity is written only from the first null on.
  size_t nulls_ = 0;
  Buffer validity_;
  Buffer offsets_;
  Buffer data_;
  std::vector<ColumnBuilder> children_;
};

}  // namespace mapfold::arrow
