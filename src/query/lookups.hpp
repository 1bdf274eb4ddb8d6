#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "mapfold/map.hpp"
#include "query/syntax.hpp"
#include "value/path.hpp"

namespace mapfold {

/// Paths of a functor's arguments that start at one value. Each puts what it finds into a variable. Their steps lie in
/// one array, since each pointer that a document has to follow costs more than comparing a name.
class Lookups {
 public:
  /// `names` has no `[]`. `text` is the path as written, up to their end.
  void add(std::span<const Syntax::Step> names, std::string text, bool required, size_t variable);

  void follow(Value start, Value* variables);
  /// The same with no call, if every field is where it was last time.
  [[gnu::always_inline]] bool followHints(Value start, Value* variables) const {
    if (!copies_.empty()) return false;
    Value value = start;
    for (const Step& step : steps_) {
      if (!step.hits(value)) return false;
      value = value.fields()[step.hint].value;
      if (step.variable != kGoesOn) variables[step.variable] = std::exchange(value, start);
    }
    return true;
  }

  /// See `Emitter::reportPath`.
  void report(Emitter& emit) const;

 private:
  static constexpr size_t kGoesOn = SIZE_MAX;

  struct Step : PathStep {
    bool hits(Value value) const {
      return value.isObject() && hint < value.size() && name.equals(value.fields()[hint].name);
    }

    size_t path;
    size_t start;               ///< In the path's text.
    size_t variable = kGoesOn;  ///< Set in a path's last step.
    size_t hint = SIZE_MAX;     ///< Where the field was last time. Documents of one collection tend to be alike.
  };
  struct Wanted {
    std::string text;
    bool required;
    bool found = false;
  };

  Value search(Value value, Step& step);
  [[noreturn]] void refuseArray(const Step& step) const;

  std::vector<Step> steps_;
  std::vector<size_t> copies_;  ///< The variables of paths with no step.
  std::vector<Wanted> paths_;
};

}  // namespace mapfold
