#pragma once

#include <span>

#include "base/bytes.hpp"
#include "query/language/syntax.hpp"

/// Which steps of a path are loops, and which loops are one.
namespace mapfold {

/// These give the same bytes for all spellings of one value, such as `a.b` and `this.a.b`.
void appendIdentity(const Syntax& syntax, Buffer& out);
void appendIdentity(const Syntax::Step& step, Buffer& out);

/// The first of these steps is a condition, and the next an index among its matches: `[role == "user"][0]`.
bool picksMatch(std::span<const Syntax::Step> steps);

}  // namespace mapfold
