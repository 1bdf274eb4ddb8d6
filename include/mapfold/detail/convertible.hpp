#pragma once

#include <concepts>
#include <iterator>
#include <type_traits>
#include <utility>

namespace mapfold {

class Value;
struct Field;

/// Which C++ types make values. Nothing in this folder is for users to name: it changes without notice.
namespace detail {

/// `mapfold::Json`, recognised without including its large header.
template <class T>
concept JsonDocument = requires(const T& json) {
  typename T::json_pointer;
  json.dump();
};

/// Defined in json.hpp.
template <class T>
struct JsonConversion;

/// A `Value` can refer to it as it is.
template <class T>
concept Viewable = !JsonDocument<T> && std::convertible_to<const T&, Value>;

template <class T>
concept Builder = requires(const T& builder) {
  builder.toValue();
};

/// Only the system's clock has a known start.
template <class T>
concept TimePoint = requires(const T& time) {
  time.time_since_epoch();
  &T::clock::to_time_t;
};

template <class T>
concept Optional = requires(T optional) {
  optional.has_value();
  optional.reset();
  *optional;
};

template <class T>
concept Range = requires(T& range) {
  std::begin(range) != std::end(range);
};

template <class T>
concept Tuple = !Range<T> && requires {
  std::tuple_size<T>::value;
};

template <class T>
using ElementOf = std::iter_value_t<decltype(std::begin(std::declval<T&>()))>;

template <class T>
constexpr bool makesValue();

template <class T, size_t... I>
constexpr bool partsMakeValues(std::index_sequence<I...> /*parts*/) {
  return (makesValue<std::remove_cvref_t<std::tuple_element_t<I, T>>>() && ...);
}

template <class T>
constexpr bool makesValue() {
  if constexpr (Viewable<T> || JsonDocument<T> || Builder<T> || TimePoint<T>) {
    return !std::same_as<T, char>;
  } else if constexpr (Optional<T>) {
    return makesValue<std::remove_cv_t<typename T::value_type>>();
  } else if constexpr (Range<T>) {
    // A path is a range of paths.
    if constexpr (std::same_as<ElementOf<T>, T> || std::same_as<ElementOf<T>, Field>) {
      return !std::same_as<ElementOf<T>, T>;
    } else {
      return makesValue<ElementOf<T>>();
    }
  } else if constexpr (Tuple<T>) {
    return partsMakeValues<T>(std::make_index_sequence<std::tuple_size_v<T>>());
  } else {
    return false;
  }
}

/// A value has to be built from it.
template <class T>
concept Composite = !Viewable<T> && makesValue<T>();

}  // namespace detail
}  // namespace mapfold
