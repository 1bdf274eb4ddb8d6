#pragma once

#include <map>

#include "base/arena.hpp"
#include "functors/parts.hpp"
#include "query/language/vocabulary.hpp"

/// Functors that are written as text. The vocabulary has a registry, and the syntax is bound to it.
namespace mapfold {

Map makeMap(const Syntax& syntax, const Vocabulary& known);
Reduce makeReduce(const Syntax& syntax, const Vocabulary& known);
/// Of a map with no value of its own. Only then do the reducer's arguments read the document.
bool emitsOnlyKeys(const Syntax& map);

/// For calls around reducers, such as `round(sum(a) / count, 2)`: puts what `replace` gives in the place of each
/// reducer. A path outside all of them is a usage error.
Syntax withReducersReplaced(Syntax calculation, const Registry& registry,
                            const std::function<Syntax(const Syntax& reducer)>& replace);

/// One worker's way to run a `Reduce::State::calculation`.
class Calculations {
 public:
  /// The result lies in the arena.
  Value apply(const Selector& calculation, Value results, Arena& arena);

 private:
  std::map<const Selector*, Selector> own_;
};

}  // namespace mapfold
