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
  /// It makes room for that share of the values.
  ColumnBuilder(const Shape& shape, double share);

  /// A missing value is null.
  void add(Value value);
  void addPacked(ByteReader& in, Arena& arena);
  Owned<ArrowArray> finish() &&;

 private:
  void addInline(Value value);
  void addNull();
  void addFields(std::span<const Field> fields);
  void addMissingFields();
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
