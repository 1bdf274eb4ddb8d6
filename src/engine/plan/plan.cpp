#include "engine/plan/plan.hpp"

#include <algorithm>

namespace mapfold {

Node::Node(NodeOperation what) : operation(std::move(what)) {}

PathReporting* Node::reporting() {
  auto* filter = as<op::Filter>();
  if (filter != nullptr && std::holds_alternative<Predicate>(filter->condition)) return &filter->reporting;
  if (auto* sort = as<op::Sort>()) return sort->ordering.expressions ? &sort->ordering.reporting : nullptr;
  if (auto* window = as<op::Window>()) return window->setter ? nullptr : &window->order.reporting;
  auto* project = as<op::Project>();
  return project != nullptr && std::holds_alternative<RowSelector>(project->shape) ? &project->reporting : nullptr;
}

Node& Plan::add(NodeOperation operation, std::string label, std::string text) {
  Node& node = nodes.emplace_back(std::move(operation));
  node.label = std::move(label);
  node.text = std::move(text);
  return node;
}

void Plan::slice(uint64_t skip, uint64_t limit, std::string label) {
  if (skip != 0 || limit != 0) add(op::Slice{skip, limit}, std::move(label));
}

void Plan::endStep() {
  ++steps;
  for (Node& node : nodes) {
    if (node.step != 0) continue;
    node.step = steps;
    for (Watch& watch : node.demands) watch.step = steps;
    if (PathReporting* reporting = node.reporting()) reporting->step = steps;
  }
}

InputFiles Plan::files() const {
  std::vector<InputFile> all;
  for (const Node& node : nodes) {
    for (const Plan& branch : node.branches) std::ranges::copy(branch.files(), std::back_inserter(all));
  }
  if (all.empty()) return scan.files;
  all.insert(all.begin(), scan.files.begin(), scan.files.end());
  return all;
}

}  // namespace mapfold
