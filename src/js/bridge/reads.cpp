#include "js/bridge/reads.hpp"

#include <algorithm>

#include "value/path_names.hpp"

namespace mapfold::js {

void Reads::add(Value plan, size_t parent, std::string_view name, std::string path) {
  const size_t own = parts_.size();
  parts_.push_back({parent, PathStep(name), plan.isNull()});
  if (own != 0) appendPathStep(path, name);
  if (own != 0 && plan.size() == 0) paths_.push_back(path);
  for (const Value field : plan.elements()) add(field["reads"], own, field["name"].asString(), path);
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
