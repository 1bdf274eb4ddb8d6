#include "js/bridge/reads.hpp"

#include <algorithm>

#include "value/path_names.hpp"

namespace mapfold::js {
namespace {

void addPaths(const Reads& reads, const std::string& prefix, std::vector<std::string>& paths) {
  for (const Reads& field : reads.fields) {
    std::string path = prefix;
    appendPathStep(path, field.step.name.text());
    if (field.fields.empty()) paths.push_back(path);
    addPaths(field, path, paths);
  }
}

}  // namespace

Reads::Reads(Value plan, std::string_view name) : step(name), whole(plan.isNull()) {
  for (const Value field : plan.elements()) fields.emplace_back(field["reads"], field["name"].asString());
}

std::optional<std::vector<std::string>> Reads::paths() const {
  if (whole) return std::nullopt;
  std::vector<std::string> all;
  addPaths(*this, "", all);
  return all;
}

NamedPaths::NamedPaths(Value plan) { addInner(root_, plan); }

void NamedPaths::addInner(Node& node, Value plan) {
  for (const Value field : plan.elements()) {
    Node& inner = node.inner.emplace_back(Node{node.path});
    if (const Value name = field["name"]; name.isNull()) {
      inner.path += "[]";
    } else {
      appendPathStep(inner.path, name.asString());
      inner.step.emplace(name.asString());
      inner.isMember = field["isMember"].asBool();
    }
    addInner(inner, field["inner"]);
  }
}

void NamedPaths::search(Node& node, Value value) {
  if (node.complete || !value.exists()) return;
  node.found = true;
  if (value.isNull() && !node.inner.empty()) return;
  for (Node& inner : node.inner) {
    if (inner.complete) continue;
    if (inner.step && (value.isObject() || (value.isArray() && inner.step->isIndex()))) {
      search(inner, valueAt(value, {&*inner.step, 1}));
    } else if (inner.step) {
      if (inner.isMember) accept(inner);
    } else if (value.isArray()) {
      for (const Value element : value.elements()) search(inner, element);
    } else if (value.isObject()) {
      for (const Field& field : value.fields()) search(inner, field.value);
    } else {
      accept(inner);
    }
  }
  node.complete = std::ranges::all_of(node.inner, &Node::complete);
}

void NamedPaths::accept(Node& node) {
  node.found = node.complete = true;
  std::ranges::for_each(node.inner, accept);
}

}  // namespace mapfold::js
