#pragma once

#include <compare>

#include "mapfold/document.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

/// Orders emits as a serial run would make them. Only the order means anything.
struct Position {
  uint64_t piece = 0;
  uint64_t emit = 0;
  friend auto operator<=>(const Position&, const Position&) = default;  // NOLINT(modernize-use-nullptr)
};

/// Where an emitted value came from.
struct Origin {
  Position position;
  const Locator* locator = nullptr;
  uint64_t mark = 0;

  Place place() const { return locator != nullptr ? locator->locate(mark) : Place{}; }
};

/// A reducer that folds values as they are emitted. One copy of it is the state of one key in one worker.
///
///     void add(Value value);              or add(Value value, const Origin& origin)
///     void merge(const A& other);         takes in another worker's state
///     R finish() const;                   or finish(Value key); R is whatever makes an OwnedValue
///
/// Values and states arrive in any order, so the result must not depend on it: use `Sum` for floats, and
/// `Origin::position` for input order. Optional members:
///
///     R save() const; void load(Value);   to spill a state that is not trivially copyable
///     size_t heapBytes() const;           counts the state's allocations against the memory limit
///     R resume(Value stored, Value fresh) const;   joins two finished results, for `Out::reduce`
///     static constexpr bool ordered;      the result depends on `Origin::position`
///     static constexpr bool approximate;  the result may depend on how the values were split, as a sketch's does
///     static constexpr bool relocatable;  `memcpy` may move it, though it is not trivially copyable. That is quicker
///
/// A job first tries it on its first few hundred values: folded straight, and folded in parts, from memory that is
/// overwritten after each `add`. Results that differ are an error that names the member at fault.
template <class A>
concept Accumulator = requires(A& state) {
  state.merge(state);
};

}  // namespace mapfold
