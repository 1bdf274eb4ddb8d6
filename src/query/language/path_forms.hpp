#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "query/eval/expression.hpp"
#include "query/language/syntax.hpp"

/// Paths and spreads as functors have them. A name on an array is an error, which quotes `text`, the whole path.
namespace mapfold {

/// The steps are names and indexes from the start.
Expression pathFromDocument(std::span<const Syntax::Step> steps, const std::string& text);
/// The steps may also count from an array's end. It notes in `sighting` whether they led anywhere.
Expression pathFromValue(Expression start, std::span<const Syntax::Step> steps, const std::string& text,
                         std::optional<size_t> sighting);

/// An object with `...` in it. Of two fields with one name, the later gives the value.
Expression spreadObject(const Syntax& object, std::vector<Expression> members);

}  // namespace mapfold
