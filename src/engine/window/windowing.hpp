#pragma once

#include "engine/stages/projection.hpp"
#include "engine/stages/sort_stage.hpp"
#include "engine/window/window_functions.hpp"

namespace mapfold {

/// Works out values for each document that depend on the others of its partition. The documents come by partition, and
/// in order within each.
struct Windowing {
  /// With outputs but no `setter`, it gives `{row: DOCUMENT, w0: OUTPUT, w1: ...}`, since a document may be no object.
  static constexpr std::string_view kRow = "row";
  static std::string nameOf(size_t output) { return concat('w', output); }
  bool wraps() const { return !setter && !outputs.empty(); }
  /// As `WindowOutput::looksBack`, for all.
  std::optional<size_t> looksBack() const;
  /// What its documents need of those of its input.
  PathSet passesOn(const PathSet& wanted) const;

  Ordering order{};
  std::vector<WindowOutput> outputs{};
  /// What all of its expressions read.
  PathSet paths{};

  // A pipeline's stage has these two, and its outputs evaluate their own inputs.
  std::optional<Expr> partitionBy{};
  /// Puts the outputs into a document.
  std::optional<Projection> setter{};

  // A step has the rest.
  std::optional<OptionValues> per{};
  /// One for each output.
  std::optional<OptionValues> inputs{};
  /// Some output looks at `Partition::order`.
  bool readsOrder = true;
  /// If not zero, it gives only so many documents of each partition.
  uint64_t keeps = 0;
};

}  // namespace mapfold
