#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mapfold/detail/added_call.hpp"
#include "mapfold/selector.hpp"
#include "mapfold/value.hpp"
#include "value/time/time_zone.hpp"

namespace mapfold {

/// The parsed text of an expression or a functor, such as `emit({y: year(at)}, items[].qty * 2)`.
struct Syntax {
  /// `Steps` is a path that starts at its one child, not at the document: `words(body)[]`.
  /// An operator is a `Call` named as it is written.
  enum class Kind { Field, Literal, Object, Array, Call, Steps };

  struct Step {
    std::string name;                 ///< A field, or an index where the value is an array.
    bool each = false;                ///< A loop: `[]`, `.*` or `[condition]`.
    size_t start = 0;                 ///< Where the step starts in `text`.
    bool ofObject = false;            ///< `.*`
    std::vector<Syntax> condition{};  ///< At most one. Its paths start at the element.
    size_t fromEnd = 0;               ///< 1 for `[-1]`.
    std::string hyphenated{};         ///< `user-agent`, where that was read as `user` minus `agent`.
  };

  /// Whether an object has a member such as `...value`, so that its names are not known before it is built.
  bool hasSpread() const;
  /// Whether it is made only of literals and built-in calls of them, such as `lower("A")`.
  bool isConstant() const;

  Kind kind = Kind::Literal;
  std::string text;                                ///< As written, for messages.
  std::string name;                                ///< Of a call.
  std::vector<Step> steps;                         ///< Of a path. None for `this`.
  OwnedValue literal;                              ///< An object or array of literals is itself a literal.
  std::vector<Syntax> children;                    ///< A call's arguments, an array's elements, an object's values.
  std::vector<std::string> names;                  ///< An object's field names, with an empty one for a spread.
  bool percent = false;                            ///< A number with `%` after it. `literal` is 0.5 for `0.5%`.
  bool spread = false;                             ///< It stands after `...` in an object.
  std::shared_ptr<const detail::AddedCall> added;  ///< Of a call that is not built in.
};

/// A malformed text is a usage error that shows where.
Syntax parseSyntax(std::string_view text);
/// Expressions with commas between them.
std::vector<Syntax> parseSyntaxList(std::string_view text);

/// An unknown call or a wrong number of arguments is a usage error.
Selector compileSelector(std::span<const Syntax> arguments, const TimeZone& zone = {});

/// Throws a usage error if the name is one of MongoDB's operators, which would only make an object here.
void refuseOperatorName(std::string_view name);

}  // namespace mapfold
