#pragma once

#include <functional>
#include <string>

#include "mapfold/registry.hpp"
#include "store/collection_data.hpp"
#include "store/out_modes.hpp"

namespace mapfold::pipeline {

/// What a front end gives a pipeline beside its stages.
struct Terms {
  /// An object of constant expressions, which the stages read as variables.
  OwnedValue let{};
  /// Answers as MongoDB does, with no strict checks.
  bool lenient = false;
  /// For `$functor`. Null: the built-ins.
  const Registry* registry = nullptr;
  Execution execution{};
  /// These two find the collections that stages name, and may refuse. An empty `database` is the input's. Each is
  /// called before anything is read.
  std::function<CollectionData(const std::string& database, const std::string& name)> read{};
  std::function<CollectionName(const std::string& database, const std::string& name)> write{};
  /// If set, it makes the `_id` of a document that is stored without one.
  std::function<OwnedValue()> newId{};
  /// For what is stored: see `withinLimit`.
  size_t mostDocumentBytes = 0;
  /// Asked for once, and only if something is drawn by chance. Empty: zero.
  std::function<uint64_t()> seed{};
  /// If set, filters may have `$where`, and it gives the global variables for that.
  std::function<OwnedValue()> scopeOfWhere{};
  /// No collection was named, so the stages start with `$documents`.
  bool lacksInput = false;
  /// As in `SessionOptions`.
  bool onlyDoubles = false;
};

}  // namespace mapfold::pipeline
