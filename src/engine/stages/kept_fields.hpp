#pragma once

#include <vector>

#include "engine/exec/step.hpp"
#include "engine/stages/row_bytes.hpp"
#include "value/packed_parts.hpp"

namespace mapfold {

/// Values that whoever holds a document has anyway, such as its key.
using KnownValues = std::array<Value, 2>;

/// How joins and windows hold a document: of an object only the values of the wanted fields, with no names. One that is
/// among the known values takes a byte.
class KeptFields {
 public:
  /// Null for nothing.
  explicit KeptFields(const PathSet* wanted);

  /// `known` has one for each row of the batch, if any.
  void pack(const Batch& batch, RowBytes& out, const KnownValues* known = nullptr) const;
  /// Packs the rows after a gap, and calls `use(batch)`: at once, or row by row.
  template <class Use>
  bool packThenUse(const Batch& batch, RowBytes& out, size_t gap, const Use& use) const {
    const auto packAll = [&](const Batch& some) { return out.start(some.rows, gap), pack(some, out), true; };
    return computeThenUse(batch, "", packAll, [&](const Batch& some, bool /*packed*/) { return use(some); });
  }

  // The values of these two point into the bytes and the arena.
  Value unpack(std::string_view bytes, Arena& arena, const KnownValues& known = {}) const;
  /// As `RowLayout::fill`, for a slot of the paths that are wanted.
  [[gnu::always_inline]] void fill(const RowLayout& layout, Field* row, size_t slot, std::string_view bytes,
                                   Arena& arena, const KnownValues& known = {}) const {
    if (fields_.empty() || bytes[0] == kNoObject) return layout.fill(row, slot, unpack(bytes, arena, known));
    const std::span<const RowLayout::Slot> slots = layout.slots();
    const size_t first = slots[slot].first;
    const size_t count = slots[slot].count;
    row[slot].value = partOfObject({row + first, count});
    ByteReader in(bytes);
    for (size_t child = first; child < first + count; ++child) {
      const Value value = readValue(in, arena, known);
      slots[child].whole ? void(row[child].value = value) : layout.fill(row, child, value);
    }
  }

 private:
  // No packed value starts with one of these.
  static constexpr char kFirstKnown = 29;
  static constexpr char kSecondKnown = 30;
  static constexpr char kNoObject = 31;

  [[gnu::always_inline]] static Value readValue(ByteReader& in, Arena& arena, const KnownValues& known) {
    const char head = in.rest()[0];
    if (head != kFirstKnown && head != kSecondKnown) return unpackInline(in, arena);
    in.take(1);
    return head == kFirstKnown ? known[0] : known[1];
  }

  bool isWhole_;
  std::vector<PathStep> fields_;
};

}  // namespace mapfold
