#include "engine/exec/placed_selector.hpp"

#include "engine/exec/step.hpp"

namespace mapfold {

void PlacedSelector::select(const Batch& batch, const Visit& visit) {
  struct {
    const Visit& visit;
    size_t visited = 0;
    size_t toSkip = 0;
    bool inVisit = false;
  } state{visit};
  const Visit counted = [&state](const Rows& rows) {
    const size_t skipped = std::min(state.toSkip, rows.count);
    state.toSkip -= skipped;
    if (skipped == rows.count) return;
    Rows rest = rows;
    rest.count -= skipped;
    rest.values += skipped * rows.stride;
    rest.sources += skipped;
    state.inVisit = true;
    state.visit(rest);
    state.inVisit = false;
    state.visited += rest.count;
  };
  try {
    return selector_.select(batch, counted);
  } catch (...) {
    if (state.inVisit) throw;
    if (batch.rows.size() == 1) rethrowAt(placeOf(batch.document(batch.rows[0])), label_);
  }
  state.toSkip = state.visited;
  for (size_t i = 0; i < batch.rows.size(); ++i) {
    try {
      selector_.select(batch.only(batch.rows.subspan(i, 1)), counted);
    } catch (...) {
      if (state.inVisit) throw;
      rethrowAt(placeOf(batch.document(batch.rows[i])), label_);
    }
  }
}

void PlacedSelector::report(Findings& findings, const std::string& optionName) const {
  selector_.reportPaths([&](std::string_view path, bool found) {
    findings.report({.optionName = optionName, .path = std::string(path)}, true, found);
  });
}

}  // namespace mapfold
