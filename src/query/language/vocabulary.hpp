#pragma once

#include "mapfold/registry.hpp"
#include "query/language/syntax.hpp"

namespace mapfold {

/// What a step's expressions may name, beside built-in calls and the paths of its documents.
struct Vocabulary {
  /// Sets `Syntax::added`, puts literals in the place of `scope(NAME)`, and spells out the sides of a pair.
  Syntax parse(std::string_view text) const { return bound(parseSyntax(text)); }
  Syntax bound(Syntax syntax) const;

  /// May be null.
  const Registry* registry = nullptr;
  OwnedValue scope{};
  TimeZone zone{};
  /// The documents are a join's pairs.
  bool ofPairs = false;
};

/// `left` or `right`.
bool isSideName(std::string_view name);

/// A path of one name, which messages call `text`.
Syntax fieldSyntax(std::string name, std::string text);

}  // namespace mapfold
