#pragma once

#include <string>
#include <vector>

#include "engine/plan/operations.hpp"
#include "input/listing/files.hpp"

namespace mapfold {

/// Where a plan's documents come from.
struct Scan {
  /// For `explain`.
  std::string name{};
  InputFiles files{};
  /// None for a branch that gets its documents from its node.
  OpenInput open{};
  /// The optimizer's: all that the plan reads.
  PathSet paths = PathSet::all();
};

struct Node {
  explicit Node(NodeOperation what);

  template <class Op>
  bool is() const {
    return std::holds_alternative<Op>(operation);
  }
  /// Null for another operation.
  template <class Op>
  const Op* as() const {
    return std::get_if<Op>(&operation);
  }
  template <class Op>
  Op* as() {
    return std::get_if<Op>(&operation);
  }
  /// Null unless it runs an expression that looks for its own paths.
  PathReporting* reporting();

  NodeOperation operation;
  /// Names it in errors: "Options::query", or "stage 2, $group".
  std::string label;
  /// What it was given, for `explain`.
  std::string text;
  /// The paths that it expects its input to have.
  std::vector<Watch> demands;
  std::vector<Plan> branches;
  /// From 1, in a job of several steps. Errors name it.
  unsigned step = 0;

  // The optimizer's.
  size_t number = 0;
  Wanted wanted;
};

/// What is to be done, as data: a scan, and nodes in a row. Every front end makes one, and nothing is read until it
/// runs.
class Plan {
 public:
  Node& add(NodeOperation operation, std::string label = "", std::string text = "");
  /// Adds nothing if both are zero.
  void slice(uint64_t skip, uint64_t limit, std::string label = "");
  /// The nodes since the last call are one step of several.
  void endStep();
  /// Of its scan and its branches'.
  InputFiles files() const;

  Scan scan;
  std::vector<Node> nodes;
  /// Zero unless it has several.
  unsigned steps = 0;
  /// It stops at a probable slip.
  bool strict = false;
  /// Some function in it must see all documents in order, once.
  bool carriesState = false;
  /// Its input is the results of a group.
  bool readsResults = false;
  /// The optimizer's.
  Wanted wanted;
};

}  // namespace mapfold
