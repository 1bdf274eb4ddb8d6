#include "engine/stages/kept_fields.hpp"

#include "query/eval/expression.hpp"

namespace mapfold {

KeptFields::KeptFields(const PathSet* wanted) : isWhole_(wanted != nullptr && wanted->isAll()) {
  static_assert(static_cast<char>(kPackedFineDate) < kFirstKnown);
  if (wanted == nullptr) return;
  for (const PathSet::Branch& branch : wanted->branches()) fields_.emplace_back(branch.name);
}

void KeptFields::pack(const Batch& batch, RowBytes& out, const KnownValues* known) const {
  const Field* const cells = batch.fields;
  const size_t width = batch.layout->width();
  if (fields_.empty()) {
    return out.addToEach(batch.rows, [&](Buffer& bytes, size_t row) {
      const Value document = cells[row * width].value;
      mapfold::pack(bytes, isWhole_ || !document.isObject() ? document : Value::objectOf({}));
    });
  }
  RowList objects;
  RowList others;
  for (const Batch::Row row : batch.rows) cells[row * width].value.isObject() ? objects.add(row) : others.add(row);
  out.addToEach(others.rows(), [&](Buffer& bytes, size_t row) {
    bytes.push(kNoObject);
    mapfold::pack(bytes, cells[row * width].value);
  });
  for (const PathStep& field : fields_) {
    const size_t slot = batch.layout->childNamed(0, field.name.text()).value_or(0);
    out.addToEach(objects.rows(), [&](Buffer& bytes, size_t row) {
      const Value cell = cells[row * width + slot].value;
      const Value value = slot != 0 ? cell : field.fieldOf(cell);
      if (!value.exists()) return packInline(bytes, Value());
      const auto isKnown = [&](size_t index) {
        using Words = std::array<uint64_t, 2>;
        const auto [own, other] = std::pair(std::bit_cast<Words>(value), std::bit_cast<Words>(known[row][index]));
        return own[0] == other[0] && own[1] == other[1];
      };
      if (known != nullptr && isKnown(0)) return bytes.push(kFirstKnown);
      known != nullptr&& isKnown(1) ? bytes.push(kSecondKnown) : packInline(bytes, value);
    });
  }
}

Value KeptFields::unpack(std::string_view bytes, Arena& arena, const KnownValues& known) const {
  ByteReader in(bytes);
  if (fields_.empty()) return mapfold::unpack(in, arena);
  if (bytes[0] == kNoObject) return in.take(1), mapfold::unpack(in, arena);
  const std::span<Field> fields = arena.allocateArray<Field>(fields_.size());
  size_t count = 0;
  for (const PathStep& field : fields_) {
    if (const Value value = readValue(in, arena, known); value.exists()) fields[count++] = {field.name.text(), value};
  }
  return Value::objectOf(fields.first(count));
}

}  // namespace mapfold
