#pragma once

#include "engine/checks/findings.hpp"
#include "query/language/row_selector.hpp"

namespace mapfold {

/// A `RowSelector` as a stage uses it: the first document that fails is named, after all rows before it were visited.
class PlacedSelector {
 public:
  using Rows = RowSelector::Rows;
  using Visit = std::function<void(const Rows&)>;

  PlacedSelector(RowSelector selector, std::string label) : selector_(std::move(selector)), label_(std::move(label)) {}

  /// What `visit` throws passes unchanged.
  void select(const Batch& batch, const Visit& visit);
  void obey(const Interrupt& interrupt) { selector_.obey(&interrupt); }
  PathSet paths() const { return selector_.paths(); }
  void reportPaths(const std::function<void(std::string_view, bool)>& report) const { selector_.reportPaths(report); }
  /// As needed paths. `optionName` is as in `Findings::Subject`.
  void report(Findings& findings, const std::string& optionName = "") const;

 private:
  RowSelector selector_;
  std::string label_;
};

}  // namespace mapfold
