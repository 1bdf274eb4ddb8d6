#include <algorithm>

#include "engine/plan/properties.hpp"
#include "engine/plan/rules.hpp"

namespace mapfold {
namespace {

/// One slice in place of two. False if it would keep nothing, which a slice cannot say.
bool joinSlices(op::Slice& first, const op::Slice& second) {
  if (first.limit != 0 && second.skip >= first.limit) return false;
  const uint64_t left = first.limit != 0 ? first.limit - second.skip : 0;
  first.limit = left == 0 || second.limit == 0 ? std::max(left, second.limit) : std::min(left, second.limit);
  first.skip += std::min(second.skip, UINT64_MAX - first.skip);
  return true;
}

}  // namespace

/// What a slice drops is then not worked on, and a sort may meet its limit.
void rules::limitsForward(Plan& plan, bool carriesState) {
  std::vector<Node> ordered;
  for (Node& node : plan.nodes) {
    auto place = ordered.end();
    if (const auto* slice = node.as<op::Slice>()) {
      // A function with state must see the documents that are skipped.
      const bool moves = slice->skip == 0 || !carriesState;
      while (moves && place != ordered.begin() && isOneToOne(place[-1])) --place;
      auto* earlier = place != ordered.begin() ? place[-1].as<op::Slice>() : nullptr;
      if (earlier != nullptr && joinSlices(*earlier, *slice)) continue;
    }
    ordered.insert(place, std::move(node));
  }
  plan.nodes = std::move(ordered);
}

}  // namespace mapfold
