#include <algorithm>

#include "engine/plan/properties.hpp"
#include "engine/plan/rules.hpp"

namespace mapfold {
namespace {

/// The first parts of later projections that can run before the first of the nodes.
std::vector<Projection> earlyProjections(std::span<const Node> nodes) {
  std::vector<Projection> early;
  PathSet needed;
  for (const Node& node : nodes) {
    const auto* project = node.as<op::Project>();
    const auto* projection = project != nullptr ? std::get_if<Projection>(&project->shape) : nullptr;
    if (projection != nullptr) {
      if (auto part = projection->earlyPart(node.wanted.paths, needed)) early.push_back(*std::move(part));
      if (!projection->keepsOthers()) break;
    } else if (!keepsDocuments(node) && !node.is<op::Unnest>() && !node.is<op::Lookup>() && !node.is<op::Window>()) {
      break;
    }
    Node alone(node.operation);
    alone.wanted.paths = PathSet();
    needed.add(pathsReadBy(alone));
  }
  return early;
}

}  // namespace

/// The documents of an unnest share their other fields, until a node that holds them copies those for each. A later
/// projection may drop them and yet read whole documents, for the order of their fields.
bool rules::narrowBeforeHolding(Plan& plan) {
  std::vector<Node>& nodes = plan.nodes;
  bool shares = false;
  bool added = false;
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (Plan& branch : nodes[index].branches) added = narrowBeforeHolding(branch) || added;
    shares = shares || nodes[index].is<op::Unnest>();
    const bool copies = nodes[index].is<op::Sort>() || nodes[index].is<op::Window>() || nodes[index].is<op::Slice>();
    if (!copies && !holds(nodes[index])) continue;
    if (!std::exchange(shares, false) || !copies) continue;
    for (Projection& early : earlyProjections(std::span(nodes).subspan(index))) {
      Node node(op::Project{std::move(early)});
      node.label = nodes[index].label;
      node.text = "without the fields that are dropped later";
      nodes.insert(nodes.begin() + static_cast<ptrdiff_t>(index++), std::move(node));
      added = true;
    }
  }
  return added;
}

}  // namespace mapfold
