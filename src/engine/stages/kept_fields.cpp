#include "engine/stages/kept_fields.hpp"

namespace mapfold {

KeptFields::KeptFields(const PathSet* wanted) : isWhole_(wanted != nullptr && wanted->isAll()) {
  static_assert(static_cast<char>(kPackedFineDate) < kOnlyValues);
  if (wanted == nullptr) return;
  for (const PathSet::Branch& branch : wanted->branches()) fields_.emplace_back(branch.name);
}

void KeptFields::pack(const Batch& batch, RowBytes& out, const std::string_view* keys) const {
  const Field* const cells = batch.fields;
  const size_t width = batch.layout->width();
  RowList objects;
  out.addToEach(batch.rows, [&](Buffer& bytes, size_t row) {
    const Value document = cells[row * width].value;
    if (isWhole_ || !document.isObject()) return mapfold::pack(bytes, document);
    bytes.push(kOnlyValues);
    objects.add(static_cast<Batch::Row>(row));
  });
  for (const PathStep& field : fields_) {
    const size_t slot = batch.layout->childNamed(0, field.name.text()).value_or(0);
    out.addToEach(objects.rows(), [&](Buffer& bytes, size_t row) {
      const Value cell = cells[row * width + slot].value;
      const Value value = slot != 0 ? cell : field.fieldOf(cell);
      const bool isKey = keys != nullptr && value.isString() && value.binarySubtype() == 0 &&
                         value.bytes().data() == keys[row].data() && value.size() == keys[row].size() &&
                         value.size() != 0;
      packInline(bytes, isKey ? omitted() : value.exists() ? value : Value());
    });
  }
}

Value KeptFields::unpack(std::string_view bytes, Arena& arena, std::string_view key) const {
  ByteReader in(bytes);
  if (bytes[0] != kOnlyValues) return mapfold::unpack(in, arena);
  in.take(1);
  const std::span<Field> fields = arena.allocateArray<Field>(fields_.size());
  size_t count = 0;
  for (const PathStep& field : fields_) {
    if (const Value value = readValue(in, arena, key); value.exists()) fields[count++] = {field.name.text(), value};
  }
  return Value::objectOf(fields.first(count));
}

}  // namespace mapfold
