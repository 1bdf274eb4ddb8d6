#pragma once

#include <optional>
#include <string>
#include <vector>

#include "value/path.hpp"

namespace mapfold::js {

/// The parts of a document that a map can read, in the order in which its compiled loop builds them.
class Reads {
 public:
  /// The first is the document, and any other is a field of an earlier one.
  struct Part {
    size_t parent;
    PathStep step;
    /// If not, an object is built with only the fields that are parts.
    bool whole;
  };

  /// From `reads` of the plan.
  explicit Reads(Value plan) { add(plan, 0, "", ""); }

  const std::vector<Part>& parts() const { return parts_; }
  /// For `Map::paths`. None for the whole document.
  std::optional<std::vector<std::string>> paths() const {
    return parts_[0].whole ? std::nullopt : std::optional(paths_);
  }

 private:
  void add(Value plan, size_t parent, std::string_view name, std::string path);

  std::vector<Part> parts_;
  std::vector<std::string> paths_;
};

/// The paths that a map's code names, and which of them the documents have had.
class NamedPaths {
 public:
  /// From `named` of the plan.
  explicit NamedPaths(Value plan);

  bool allFound() const { return root_.complete; }
  void search(Value document) { search(root_, document); }
  /// Calls `visit(path, found)`, for a path before those below it.
  template <class Visit>
  void forEach(const Visit& visit) const {
    forEach(root_, visit);
  }

 private:
  struct Node {
    std::string path;
    /// None for each element of an array, or each value of an object.
    std::optional<PathStep> step{};
    /// Texts, arrays or other values that are no documents have something of this name, such as `length`.
    bool isMember = false;
    bool found = false;
    /// It and all below it are found.
    bool complete = false;
    std::vector<Node> inner{};
  };

  static void addInner(Node& node, Value plan);
  static void search(Node& node, Value value);
  static void accept(Node& node);
  template <class Visit>
  static void forEach(const Node& node, const Visit& visit) {
    if (node.step) visit(node.path, node.found);
    for (const Node& inner : node.inner) forEach(inner, visit);
  }

  Node root_{""};
};

}  // namespace mapfold::js
