#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mapfold/registry.hpp"
#include "mapfold/selector.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

/// The parsed text of a functor, such as `emit({y: year(at)}, items[].qty)` or `{n: count, mean: avg}`.
struct Syntax {
  /// `Steps` is a path that starts at its one child, not at the document: `words(body)[]`.
  enum class Kind { Field, Literal, Object, Array, Call, Steps };

  struct Step {
    std::string name;   ///< A field, or an index where the value is an array. Unused for `[]`.
    bool each = false;  ///< `[]`
    size_t start = 0;   ///< Where the step starts in `text`.
  };

  Kind kind = Kind::Literal;
  std::string text;                ///< As written, for messages.
  std::string name;                ///< Of a call.
  std::vector<Step> steps;         ///< Of a path. None for `this`.
  OwnedValue literal;              ///< An object or array of literals is itself a literal.
  std::vector<Syntax> children;    ///< A call's arguments, an array's elements, an object's values.
  std::vector<std::string> names;  ///< An object's field names.
};

/// A malformed text is a usage error that shows where.
Syntax parseSyntax(std::string_view text);

/// An unknown call or a wrong number of arguments is a usage error.
Selector compileSelector(std::span<const Syntax> arguments);

/// The calls that `compileSelector` knows.
std::vector<Help> callHelp();

}  // namespace mapfold
