#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/checks/demands.hpp"
#include "engine/exec/plan_run.hpp"

namespace mapfold {

/// Makes one document of another: `$project`, `$set`, `$unset` or `$replaceWith`. It is immutable, so workers share it.
/// A malformed operand is a usage error.
class Projection {
 public:
  static Projection ofProject(Value fields, const ExprEnvironment& environment = {});
  static Projection ofSet(Value fields, const ExprEnvironment& environment = {});
  /// None if the stage is of another kind.
  static std::optional<Projection> ofStage(std::string_view name, Value operand, const ExprEnvironment& environment);

  /// The result lives as long as this, the document and the arena.
  Value apply(const Document& document, Arena& arena) const;

  /// `apply` in two steps: `computed` has the value of each of the expressions.
  const std::vector<Expr>& expressions() const { return expressions_; }
  Value build(Value document, const Value* computed, Arena& arena) const;

  /// What it reads of its input, to give these paths.
  PathSet reads(const PathSet& wanted) const { return reads(wanted, true); }
  /// One that can run earlier and changes no result. It drops what this one will, to give the `wanted` paths, but not
  /// what is `needed` on the way. None if to read only some paths does as much.
  std::optional<Projection> earlyPart(const PathSet& wanted, const PathSet& needed) const;
  /// Some of the input's fields stay without being named.
  bool keepsOthers() const { return mode_ != Mode::Include && mode_ != Mode::Replace; }
  const std::vector<PathDemand>& demands() const { return demands_; }
  Lead trace(PathDemand& demand) const;

 private:
  /// `Narrow` keeps of objects what a scan for `kept_` would, but in their order.
  enum class Mode { Include, Exclude, Set, Replace, Narrow };

  struct Node {
    enum class Kind { Nested, Listed, Computed };

    const Node* find(std::string_view name) const;

    PathStep step{""};
    Kind kind = Kind::Nested;
    std::vector<Node> children{};
    /// It is computed, or something in it is.
    bool computes = false;
    size_t expression = 0;
  };

  explicit Projection(Mode mode) : mode_(mode) {}

  void addFields(Value fields, const Path& above, const ExprEnvironment& environment, std::optional<Mode>& decided);
  void addLeaf(const Path& path, Node::Kind kind);
  void addExpression(Value source, const ExprEnvironment& environment);
  Value applyTo(const Node& node, Value value, const Value* computed, Arena& arena) const;
  PathSet reads(const PathSet& wanted, bool inOrder) const;
  static void addReads(const Node& node, const PathSet& wanted, bool inOrder, Path& path, PathSet& reads);

  Mode mode_;
  /// All of its fields are computed, so the input need not be taken apart.
  bool keepsNothing_ = false;
  Node root_;
  PathSet kept_;
  std::vector<Expr> expressions_;
  /// The expressions as they were written.
  std::vector<OwnedValue> sources_;
  std::vector<PathDemand> demands_;
};

std::unique_ptr<Source> projectionStage(const Projection& projection, Opening opening);

}  // namespace mapfold
