#pragma once

#include "mapfold/selector.hpp"
#include "query/language/row_selector.hpp"

namespace mapfold {

class Selector::State {
 public:
  static const State& of(const Selector& selector) { return *selector.state_; }

  RowSelector rows;
  std::shared_ptr<const std::vector<Syntax>> syntax;
  TimeZone zone;
};

/// What a selector was compiled from, for a plan that takes it apart.
inline std::span<const Syntax> syntaxOf(const Selector& selector) { return *Selector::State::of(selector).syntax; }
inline const TimeZone& zoneOf(const Selector& selector) { return Selector::State::of(selector).zone; }

}  // namespace mapfold
