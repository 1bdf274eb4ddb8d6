#pragma once

#include <functional>
#include <span>

#include "mapfold/value.hpp"

namespace mapfold::detail {

/// A callable of `Registry::addCall`, without its type.
struct AddedCall {
  static constexpr size_t kMostParameters = 8;

  template <class F, size_t... I>
  static AddedCall of(F callable, std::index_sequence<I...> /*parameters*/ = {}) {
    using Arguments = std::span<const Value>;
    constexpr size_t kCount = sizeof...(I);
    if constexpr (std::invocable<const F&, decltype(void(I), Value())...>) {
      return {kCount, kCount,
              [own = std::move(callable)]([[maybe_unused]] Arguments all) -> OwnedValue { return own(all[I]...); }};
    } else if constexpr (kCount < kMostParameters) {
      return of(std::move(callable), std::make_index_sequence<kCount + 1>());
    } else {
      static_assert(std::invocable<const F&, Arguments>,
                    "a call takes up to 8 Values or a std::span<const Value>, and is const, since workers share it");
      return {0, SIZE_MAX, [own = std::move(callable)](Arguments all) -> OwnedValue { return own(all); }};
    }
  }

  size_t least;
  size_t most;
  std::function<OwnedValue(std::span<const Value>)> apply;
};

}  // namespace mapfold::detail
