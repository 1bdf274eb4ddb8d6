#include "engine/window/windowing.hpp"

#include "engine/stages/reshaping.hpp"

namespace mapfold {

PathSet Windowing::passesOn(const PathSet& wanted) const {
  if (!wraps()) return setter ? setter->reads(wanted) : wanted;
  const PathSet* ofRow = wantedOf(wanted, kRow);
  PathSet passed = ofRow != nullptr ? *ofRow : PathSet();
  if (order.ofResults) passed.add(splitPath("_id"));
  return passed;
}

}  // namespace mapfold
