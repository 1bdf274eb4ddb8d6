#pragma once

#include <string>

#include "engine/step.hpp"
#include "input/batch_builder.hpp"

/// For the stages that make new documents of their input's. Where only some paths are wanted of a document, the new one
/// is a plain object that may lack the others.
namespace mapfold::pipeline {

/// What is wanted of a field's value, or of each element of it. Null for nothing.
const PathSet* wantedOf(const PathSet& wanted, std::string_view name);
const PathSet* wantedOf(const PathSet& wanted, PathView path);

/// A copy of an object with a value at the path, where a missing one removes the field. Anything on the way that is no
/// object, an array too, gives way to one.
Value withField(Value object, PathView path, Value value, Arena& arena);
/// Follows a path through objects alone.
Value fieldAt(Value object, PathView path);

/// The document with the fields that it has. Anything but an object throws.
Value editable(Value document, Arena& arena);

/// A step whose new documents keep the places of the old.
class ReshapingStep : public Step {
 public:
  explicit ReshapingStep(const Locator& locator) : builder_(PathSet::all(), locator) {}

  void sample(Value /*document*/, DocumentSink& /*next*/) final {}
  bool take(const Batch& batch, DocumentSink& next) final;

 protected:
  /// Adds to `builder`, and returns false as soon as that does. `arena` lasts until the last flush.
  virtual bool reshape(const Batch& batch, BatchBuilder& builder, Arena& arena) = 0;

 private:
  BatchBuilder builder_;
  Arena arena_;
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

}  // namespace mapfold::pipeline
