#pragma once

#include <vector>

#include "engine/exec/step.hpp"
#include "engine/stages/row_bytes.hpp"
#include "query/eval/expression.hpp"
#include "value/packed_parts.hpp"

namespace mapfold {

/// How joins and windows hold a document: of an object only the values of the wanted fields, with no names. A field
/// whose text is the `key` that the holder has anyway takes no room.
class KeptFields {
 public:
  /// Null for nothing.
  explicit KeptFields(const PathSet* wanted);

  /// `keys` has one for each row of the batch, if any.
  void pack(const Batch& batch, RowBytes& out, const std::string_view* keys = nullptr) const;
  /// Packs the rows after a gap, and calls `use(batch)`: at once, or row by row.
  template <class Use>
  bool packThenUse(const Batch& batch, RowBytes& out, size_t gap, const Use& use) const {
    const auto packAll = [&](const Batch& some) { return out.start(some.rows, gap), pack(some, out), true; };
    return computeThenUse(batch, "", packAll, [&](const Batch& some, bool /*packed*/) { return use(some); });
  }

  // The values of these two point into the bytes and the arena.
  Value unpack(std::string_view bytes, Arena& arena, std::string_view key = {}) const;
  /// As `RowLayout::fill`, for a slot of the paths that are wanted.
  [[gnu::always_inline]] void fill(const RowLayout& layout, Field* row, size_t slot, std::string_view bytes,
                                   Arena& arena, std::string_view key = {}) const {
    if (isWhole_ || bytes[0] != kOnlyValues) return layout.fill(row, slot, unpack(bytes, arena, key));
    const std::span<const RowLayout::Slot> slots = layout.slots();
    const size_t first = slots[slot].first;
    const size_t count = slots[slot].count;
    row[slot].value = partOfObject({row + first, count});
    ByteReader in({bytes.data() + 1, bytes.size() - 1});
    for (size_t child = first; child < first + count; ++child) {
      const Value value = readValue(in, arena, key);
      slots[child].whole ? void(row[child].value = value) : layout.fill(row, child, value);
    }
  }

 private:
  /// No packed value starts with it.
  static constexpr char kOnlyValues = 31;

  [[gnu::always_inline]] static Value readValue(ByteReader& in, Arena& arena, std::string_view key) {
    const Value value = mapfold::unpack(in, arena);
    return isOmitted(value) ? Value(key) : value;
  }

  bool isWhole_;
  std::vector<PathStep> fields_;
};

}  // namespace mapfold
