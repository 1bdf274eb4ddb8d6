#include "input/json/record_keys.hpp"

#include <algorithm>

namespace mapfold {

std::string_view RecordKeys::keyAt(size_t offset) const {
  if (offset == firstOffset_) return firstKey_;
  const size_t end = text_.rfind('"', offset);
  const size_t start = text_.rfind('"', end - 1) + 1;
  return text_.substr(start, end - start);
}

Value RecordKeys::documentOf(Value record, size_t offset) const {
  if (record["_id"].exists()) return record;
  const Field lone{"value", record};
  const std::span<const Field> own = record.isObject() ? record.fields() : std::span(&lone, 1);
  const std::span<Field> fields = batch_.arena().allocateArray<Field>(own.size() + 1);
  fields[0] = {"_id", keyAt(offset)};
  std::ranges::copy(own, fields.begin() + 1);
  return Value::objectOf(fields);
}

void RecordKeys::complete(Field* row, size_t offset) const {
  const RowLayout& layout = batch_.layout();
  if (layout.slots()[0].whole || !row->value.isObject()) return layout.fill(row, 0, documentOf(row->value, offset));
  if (idSlot_ && !row[*idSlot_].value.exists()) row[*idSlot_].value = keyAt(offset);
}

}  // namespace mapfold
