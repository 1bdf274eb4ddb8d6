#pragma once

#include <deque>

#include "engine/shuffle/range_source.hpp"
#include "engine/stages/kept_fields.hpp"
#include "engine/stages/sort_keys.hpp"
#include "engine/window/windowing.hpp"
#include "input/tables.hpp"

/// How a window's documents lie in its shuffle. An entry's bytes are the partition's key, the sort key, the position, a
/// *row*, and the sizes of the first and the last of those. A row is the value that it sorts by, each output's input,
/// and then its *rest*: twice its line, plus one for a row of totals; its file's number, if it has a line; and the
/// document's `KeptFields`.
namespace mapfold {

/// What the workers of both halves share.
struct WindowRun {
  WindowRun(const Windowing& planned, const Opening& opening);

  const Windowing& windowing;
  const std::string& label;
  const bool wantsPlaces;
  /// Only the first documents of each partition are needed: so many, or if zero, all.
  const uint64_t needs;
  /// An entry's group ends after its position, so a partition may lie in many pieces. Otherwise it is the partition's
  /// key.
  const bool inTurns;
  /// The values of a row before its rest.
  const size_t width;
  SortKeys keys;
  /// What is wanted of the documents.
  const PathSet passed;
  const KeptFields kept{&passed};
  std::vector<std::string> names;
  /// What is wanted of the wrappers, if their parts can go straight to slots. Otherwise all.
  PathSet layout = PathSet::all();
  /// In that layout: the document's slot, and each output's. Zero for none.
  size_t rowSlot = 0;
  std::vector<size_t> outputSlots;
  std::mutex mutex;
  /// Each with its collection.
  std::deque<std::pair<std::string, std::string>> files{1};
};

/// Turns rows into documents.
class WindowReader : public RangeReader {
 public:
  Place locate(uint64_t mark) const final {
    const auto [file, line] = places_[mark % places_.size()];
    return {shared_->files[file].first, shared_->files[file].second, line};
  }

  PathSet layout() const final { return shared_->layout; }

 protected:
  WindowReader(std::shared_ptr<const WindowRun> shared, const Runtime& runtime)
      : shared_(std::move(shared)), windowing_(shared_->windowing), runtime_(runtime) {}

  /// Adds the document of a row's rest, which must last like the partition's key, with the values that
  /// `outputsOf(Arena&)` points to. `last` is the row's value before its rest, if any. False once the builder says so.
  template <class OutputsOf>
  [[gnu::always_inline]] bool give(std::string_view bytes, std::string_view partition, Value last, BatchBuilder& batch,
                                   const OutputsOf& outputsOf) {
    ByteReader rest(bytes);
    const uint64_t line = unpackNumber(rest);
    places_[++mark_ % places_.size()] = {line > 1 ? unpackNumber(rest) : 0, line / 2};
    if (mark_ % Batch::kMostRows == 0) runtime_.interrupt.check();
    // Where a field is the key, that is text between a tag and an end.
    const std::string_view key(partition.data() + 1, partition.size() - std::min<size_t>(partition.size(), 2));
    const KnownValues known = {key, last};
    const uint64_t mark = line % 2 != 0 ? mark_ | kTotalsMark : mark_;
    const bool more = shared_->layout.isAll() ? batch.add(built(rest.rest(), known, batch.arena(), outputsOf), mark)
                                              : (fillSlots(rest.rest(), known, batch, outputsOf), batch.addRow(mark));
    return more && (mark == mark_ || batch.flush());
  }

  const std::shared_ptr<const WindowRun> shared_;
  const Windowing& windowing_;
  const Runtime& runtime_;

 private:
  template <class OutputsOf>
  Value built(std::string_view kept, const KnownValues& known, Arena& arena, const OutputsOf& outputsOf) {
    const Value document = shared_->kept.unpack(kept, arena, known);
    try {
      const Value* outputs = outputsOf(arena);
      if (windowing_.setter) return windowing_.setter->build(document, outputs, arena);
      return shared_->names.empty() ? document : wrapped(document, outputs, arena);
    } catch (...) {
      rethrowAt(placeOf(Document(document, this, mark_)), shared_->label);
    }
  }

  template <class OutputsOf>
  [[gnu::always_inline]] void fillSlots(std::string_view kept, const KnownValues& known, BatchBuilder& batch,
                                        const OutputsOf& outputsOf) {
    const RowLayout& layout = batch.layout();
    const std::span<const RowLayout::Slot> slots = layout.slots();
    Field* const row = batch.nextRow();
    const auto fill = [&](size_t slot, Value value) {
      slots[slot].whole ? void(row[slot].value = value) : layout.fill(row, slot, value);
    };
    try {
      const Value* output = outputsOf(batch.arena());
      for (const size_t slot : shared_->outputSlots) {
        if (slot != 0) fill(slot, nullIfMissing(*output));
        ++output;
      }
    } catch (...) {
      rethrowAt(placeOf(Document(Value(), this, mark_)), shared_->label);
    }
    row[0].value = partOfObject({row + slots[0].first, slots[0].count});
    if (shared_->rowSlot != 0) shared_->kept.fill(layout, row, shared_->rowSlot, kept, batch.arena(), known);
  }

  [[gnu::always_inline]] Value wrapped(Value document, const Value* outputs, Arena& arena) const {
    // An error names a result by its key.
    const bool hasKey = windowing_.order.ofResults;
    const std::vector<std::string>& names = shared_->names;
    const std::span<Field> fields = arena.allocateArray<Field>(names.size() + (hasKey ? 2 : 1));
    fields[0] = {Windowing::kRow, document};
    for (size_t i = 0; i < names.size(); ++i) fields[i + 1] = {names[i], nullIfMissing(outputs[i])};
    if (hasKey) fields.back() = {"_id", document["_id"]};
    return Value::objectOf(fields);
  }

  uint64_t mark_ = 0;
  /// A file's number and a line.
  std::array<std::pair<uint64_t, uint64_t>, Batch::kMostRows> places_{};
};

/// The parts of an entry.
struct WindowEntry {
  /// Each size is a varint with its bytes reversed, to be read from the end.
  static void appendSize(Buffer& out, size_t size) {
    const size_t start = out.size();
    out.appendVarint(size);
    if (size >= 0x80) std::reverse(out.data() + start, out.data() + out.size());
  }

  [[gnu::always_inline]] WindowEntry(std::string_view bytes, bool inTurns) {
    const auto takeSize = [&bytes] {
      size_t size = 0;
      for (int shift = 0;; shift += 7) {
        const auto byte = static_cast<uint8_t>(bytes.back());
        bytes.remove_suffix(1);
        size |= size_t{byte & 0x7fU} << shift;
        if (byte < 0x80) return size;
      }
    };
    const char* const end = bytes.data() + bytes.size();
    const size_t rowSize = takeSize();
    partition = {bytes.data(), takeSize()};
    row = {bytes.data() + bytes.size() - rowSize, end};
    sortKey = {partition.data() + partition.size() + (inTurns ? 0 : EntryKey::kColumnBytes), row.data()};
  }

  std::string_view partition;
  // Both have more bytes after them.
  std::string_view sortKey;
  std::string_view row;
};

/// Each of these makes the readers of one stage.
using MakeWindowReader = std::function<std::unique_ptr<RangeReader>()>;
/// A reader gathers a whole partition, which may spill, before it works out the outputs.
MakeWindowReader readersOfPartitions(std::shared_ptr<const WindowRun> shared, const Runtime& runtime);
/// For outputs that only look back. Readers sort and give their pieces in parallel, and take turns only at the outputs.
MakeWindowReader readersInTurns(std::shared_ptr<const WindowRun> shared, const Runtime& runtime);

}  // namespace mapfold
