#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "mapfold/document.hpp"
#include "mapfold/reduce.hpp"
#include "value/path.hpp"

namespace mapfold {

using detail::ValueColumn;

/// Gives each node of a `PathSet` a slot in a row of `Field`s. Slot 0 is the document.
///
/// A slot that is read whole holds its value. Any other holds, for an object, a partial object over its children's
/// slots in the same row; and otherwise all of the value, with its children missing. So a row is both a `Document` and
/// a value at a fixed address for each path.
class RowLayout {
 public:
  struct Slot {
    PathStep step;
    bool whole;
    /// The children lie side by side, after their parent.
    size_t first = 0;
    size_t count = 0;
  };

  explicit RowLayout(PathSet paths);
  /// One slot, which has the whole document.
  static const RowLayout& whole();

  const PathSet& paths() const { return paths_; }
  std::span<const Slot> slots() const { return slots_; }
  size_t width() const { return slots_.size(); }
  std::optional<size_t> childNamed(size_t slot, std::string_view name) const;
  /// The last slot on a path. Leaves in it the steps that go on from there.
  size_t slotOf(PathView& path) const;

  /// Sets a slot of a row, and all below it, from a value that has those parts.
  void fill(Field* row, size_t slot, Value value) const;

 private:
  PathSet paths_;
  std::vector<Slot> slots_;
};

/// Documents of one chunk, in input order. It and all of its values last until whoever takes it returns.
struct Batch {
  /// The rows of a few paths stay in the first-level cache.
  static constexpr size_t kMostRows = 128;
  using Row = uint8_t;
  using Rows = std::span<const Row>;
  /// 0, 1, 2...
  static Rows firstRows(size_t count);

  Value slot(size_t row, size_t index) const { return fields[row * layout->width() + index].value; }
  Document document(size_t row) const { return {slot(row, 0), locator, marks[row]}; }
  /// The same with only some rows.
  Batch only(Rows some) const {
    Batch narrower = *this;
    narrower.rows = some;
    return narrower;
  }

  /// Has at least the paths that were asked for.
  const RowLayout* layout;
  const Field* fields;
  const uint64_t* marks;
  const Locator* locator;
  /// Those that count, in rising order.
  Rows rows;
  /// Set if a value may lie in a temporary file, and be larger than memory.
  const Values::Backing* backing = nullptr;
};

/// Reads one path from each row of a batch, with no search for the names that the layout has.
class PathInBatch {
 public:
  PathInBatch(const Batch& batch, PathView path)
      : fields_(batch.fields), width_(batch.layout->width()), path_(path), rest_(path) {
    slot_ = batch.layout->slotOf(rest_);
  }

  /// All of the path leads to one slot.
  bool hasSlot() const { return rest_.empty(); }
  Value inSlot(size_t row) const { return fields_[row * width_ + slot_].value; }

  /// The usual case, in which `rows` have no gap and each of their `sources` has a value in that slot. False if not.
  template <class Column>
  bool copyFromSlot(const Batch::Row* sources, Batch::Rows rows, Column results) const {
    if (!hasSlot() || rows.back() + size_t{1} != rows.size()) return false;
    // A load may have to wait for the addresses of all earlier stores, and these need no load.
    bool allExist = true;
    for (size_t row = 0; row < rows.size(); ++row) allExist &= (results[row] = inSlot(sources[row])).exists();
    return allExist;
  }

  /// As `walk` from the row's document. `rest` gets the steps that remain.
  [[gnu::always_inline]] Value walk(size_t row, PathView& rest) const {
    const Field* fields = fields_ + row * width_;
    const Value value = fields[slot_].value;
    // A slot is also missing below an array.
    rest = value.exists() ? rest_ : path_;
    return mapfold::walk(value.exists() ? value : fields[0].value, rest);
  }

 private:
  const Field* fields_;
  size_t width_;
  PathView path_;
  PathView rest_;
  size_t slot_;
};

}  // namespace mapfold
