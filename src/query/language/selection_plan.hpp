#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "query/eval/expression.hpp"
#include "query/language/syntax.hpp"

namespace mapfold {

/// Compiled arguments: a nest of loops, one for each distinct `[]`, over a row of variables. The first variables are
/// the arguments. Each is computed in the outermost loop that has all its inputs. It is immutable, so workers share it.
struct SelectionPlan {
  /// A path that is looked for apart from evaluation, which may pass it by, and only until it is found.
  struct Probe {
    Path path;
    size_t sighting;
    size_t optionalSteps = 0;  ///< Nothing is learnt where this many steps lead to null.
    std::string trap{};        ///< If not empty, the error for finding it.
  };

  struct Computation {
    Expression expression;
    size_t to;
  };

  /// The body of one loop. Level 0 runs once for each document.
  struct Level {
    size_t container = 0;    ///< The variable that the loop steps through.
    size_t element = 0;      ///< The variable that it sets.
    std::string text{};      ///< Of the container.
    std::string identity{};  ///< The same for all spellings of the loop.
    bool ofObject = false;
    bool keepsEmpty = false;  ///< With no elements it runs once, with a missing one.
    std::shared_ptr<const SelectionPlan> condition{};
    std::vector<Probe> probes{};  ///< From the document, or from the element.
    std::vector<Computation> computations{};
  };

  /// The argument of a call such as `max(scores[].score)`, or the condition of `items[qty > 1][0]`.
  struct Inner {
    std::shared_ptr<const SelectionPlan> plan;
    bool required;         ///< Whether its paths are.
    std::string prefix{};  ///< Of those, in messages.
  };

  static std::shared_ptr<const SelectionPlan> ofArguments(std::span<const Syntax> arguments, const TimeZone& zone);
  /// For `--select`, which keeps a document whose loop has no elements if it has a field outside that loop.
  static std::shared_ptr<const SelectionPlan> ofShape(const Syntax& shape, const TimeZone& zone);
  /// Its one argument is true, false or null.
  static std::shared_ptr<const SelectionPlan> ofCondition(const Syntax& condition, const TimeZone& zone);

  std::vector<Level> levels{1};
  size_t argumentCount = 0;
  size_t variableCount = 0;
  /// Each loop `keepsEmpty`, so `tags[] == "a" || n > 1` can hold with no tags.
  bool isCondition = false;
  /// For each sighting, its path as written. Empty if the path is optional.
  std::vector<std::string> required;
  /// Those of them that a filter could write, with their steps from the document.
  std::vector<std::pair<std::string, Path>> origins;
  std::vector<Inner> inner;
  PathSet paths;
};

}  // namespace mapfold
