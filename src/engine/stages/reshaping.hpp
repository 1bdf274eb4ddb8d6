#pragma once

#include <string>

#include "engine/exec/step.hpp"
#include "input/chunks/batch_builder.hpp"
#include "value/partial.hpp"

/// For the stages that make new documents of their input's. Where only some paths are wanted of a document, the new one
/// is a plain object that may lack the others.
namespace mapfold {

/// What is wanted of a field's value, or of each element of it. Null for nothing.
const PathSet* wantedOf(const PathSet& wanted, std::string_view name);
const PathSet* wantedOf(const PathSet& wanted, PathView path);

/// A copy of an object with a value at the path, where a missing one removes the field. Anything on the way that is no
/// object, an array too, gives way to one.
Value withField(Value object, PathView path, Value value, Arena& arena);
/// The document with this `_id` as its first field.
Value withIdFirst(Value document, Value id, Arena& arena);
/// Follows a path through objects alone.
Value fieldAt(Value object, PathView path);

/// Throws unless the document is an object.
Value expectDocument(Value document);
/// The document with the fields that it has. Anything but an object throws.
Value editable(Value document, Arena& arena);

/// A step whose new documents keep the places of the old.
class ReshapingStep : public Step {
 public:
  explicit ReshapingStep(const Locator& locator, PathSet wanted = PathSet::all())
      : builder_(std::move(wanted), locator) {}

  void sample(Value /*document*/, DocumentSink& /*next*/) final {}
  bool take(const Batch& batch, DocumentSink& next) final;

 protected:
  /// Adds to `builder`, and returns false as soon as that does. `arena` lasts until the last flush.
  virtual bool reshape(const Batch& batch, BatchBuilder& builder, Arena& arena) = 0;

 private:
  BatchBuilder builder_;
  Arena arena_;
};

/// Adds documents with one field set. Where only some paths are wanted of them, it fills their rows, and builds no
/// object.
class FieldSetter {
 public:
  /// The paths for the step's builder: what is wanted if that saves work, and otherwise all.
  static PathSet layoutFor(const PathSet& wanted, PathView path) { return path.size() == 1 ? wanted : PathSet::all(); }

  FieldSetter(BatchBuilder& builder, PathView path)
      : builder_(builder),
        path_(path),
        root_(builder.layout().slots()[0]),
        slot_(builder.layout().childNamed(0, path[0].name.text()).value_or(0)) {}

  /// The document may be a partial object. False once the builder says so.
  [[gnu::always_inline]] bool add(Value document, Value value, uint64_t mark) const {
    if (root_.whole || builder_.wantsWhole()) return addBuilt(document, value, mark);
    const RowLayout& layout = builder_.layout();
    Field* row = builder_.nextRow();
    row[0].value = partOfObject({row + root_.first, root_.count});
    for (size_t slot = root_.first; slot < root_.first + root_.count; ++slot)
      layout.fill(row, slot, slot == slot_ ? value : layout.slots()[slot].step.fieldOf(document));
    return builder_.addRow(mark);
  }

 private:
  bool addBuilt(Value document, Value value, uint64_t mark) const;

  BatchBuilder& builder_;
  PathView path_;
  const RowLayout::Slot& root_;
  size_t slot_;
};

/// Calls `make()`, and gives its failure the document's place and `label`.
template <class Make>
auto placed(const Batch& batch, size_t row, const std::string& label, const Make& make) {
  try {
    return make();
  } catch (...) {
    rethrowAt(placeOf(batch.document(row)), label);
  }
}

}  // namespace mapfold
