#include "engine/plan/explain.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace mapfold {
namespace {

std::string scanText(const Scan& scan) {
  const std::vector<std::string> paths = scan.paths.spelt();
  return concat("Scan ", scan.name, ", reading ",
                scan.paths.isAll() ? "whole documents"
                : paths.empty()    ? "no paths"
                                   : joined(paths, ", "));
}

std::string checkText(const op::Check& check) {
  std::vector<std::string> paths;
  for (const Watch& watch : check.watches) {
    if (std::ranges::count(paths, watch.text) == 0) paths.push_back(watch.text);
  }
  return concat("Check ", paths.empty() ? "the paths of the next expression" : joined(paths, ", "));
}

std::string nodeText(const Node& node) {
  using Text = std::string;
  const Text name = std::visit(
      Cases{[](const op::Check& check) { return checkText(check); }, [](const op::Filter&) -> Text { return "Filter"; },
            [](const op::Project&) -> Text { return "Project"; }, [](const op::Unnest&) -> Text { return "Unnest"; },
            [](const op::Group&) -> Text { return "Group"; },
            [](const op::Sort& sort) { return sort.keeps != 0 ? concat("TopN ", sort.keeps, " by") : "Sort by"; },
            [](const op::Slice& slice) {
              const Text limit = slice.limit != 0 ? concat("Limit ", slice.limit) : "Limit none";
              return slice.skip != 0 ? concat(limit, " after ", slice.skip) : limit;
            },
            [](const op::Sample& sample) { return concat("Sample ", sample.count); },
            [](const op::Window& window) {
              return window.keeps != 0 ? concat("Window keeping ", window.keeps) : "Window";
            },
            [](const op::Bucket&) -> Text { return "Bucket"; }, [](const op::Join&) -> Text { return "Join"; },
            [](const op::Lookup&) -> Text { return "Lookup"; }, [](const op::Union&) -> Text { return "Union"; },
            [](const op::Facet&) -> Text { return "Facet"; }},
      node.operation);
  const auto* sort = node.as<op::Sort>();
  const auto* group = node.as<op::Group>();
  const auto table = node.is<op::Join>() ? node.as<op::Join>()->table : op::Join::Table::None;
  return concat(name, node.text.empty() ? "" : " ", node.text,
                group != nullptr && group->inAnyOrder ? ", in any order" : "",
                table == op::Join::Table::None
                    ? ""
                    : concat(", by a table of the ", table == op::Join::Table::Left ? "left" : "right", " side"),
                sort != nullptr && sort->onlyForOddKeys ? ", only if a key is an array" : "");
}

void appendPlan(std::string& text, const Plan& plan, const std::string& indent) {
  text += concat(indent, printable(scanText(plan.scan)), '\n');
  for (const Node& node : plan.nodes) {
    text += concat(indent, printable(nodeText(node)), '\n');
    for (const Plan& branch : node.branches) {
      if (branch.scan.open || !branch.nodes.empty()) appendPlan(text, branch, indent + "  ");
    }
  }
}

}  // namespace

std::string explain(const Plan& plan) {
  std::string text;
  appendPlan(text, plan, "");
  return text;
}

}  // namespace mapfold
