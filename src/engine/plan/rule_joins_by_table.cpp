#include <algorithm>

#include "engine/plan/properties.hpp"
#include "engine/plan/rules.hpp"

namespace mapfold {
namespace {

/// A pipe's size is unknown, and taken to be large.
uint64_t bytesOf(const Scan& scan) {
  uint64_t bytes = 0;
  for (const InputFile& file : scan.files) bytes += file.path == "-" ? UINT64_MAX / 2 : file.size;
  return bytes;
}

}  // namespace

/// Where a group takes the pairs in any order, one side fills a table and the other streams past it. A side whose
/// unmatched documents are kept has to stream, and otherwise the larger does.
void rules::joinsByTable(Plan& plan) {
  auto* join = plan.nodes.empty() ? nullptr : plan.nodes[0].as<op::Join>();
  if (join == nullptr || join->table != op::Join::Table::None ||
      (join->left.keepsUnmatched && join->right.keepsUnmatched))
    return;
  const auto next = std::find_if(plan.nodes.begin() + 1, plan.nodes.end(),
                                 [](const Node& node) { return !node.is<op::Filter>() && !node.is<op::Project>(); });
  if (next == plan.nodes.end() || !next->is<op::Group>() || !ignoresOrder(*next->as<op::Group>()->grouping)) return;
  const bool leftIsSmaller = bytesOf(plan.scan) < bytesOf(plan.nodes[0].branches[0].scan);
  join->table = join->right.keepsUnmatched || (!join->left.keepsUnmatched && leftIsSmaller) ? op::Join::Table::Left
                                                                                            : op::Join::Table::Right;
}

}  // namespace mapfold
