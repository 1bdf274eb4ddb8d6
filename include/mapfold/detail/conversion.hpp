#pragma once

// The end of value.hpp: how a `Composite` becomes a value.

#include <array>
#include <ratio>

namespace mapfold {
namespace detail {

/// A repeated name has its last value. `sorts`: by name, or the elements in BSON order.
OwnedValue ownedObject(std::span<Field> fields, bool sorts);
OwnedValue ownedArray(std::span<Value> elements, bool sorts);

/// Its order depends on how it was filled.
template <class T>
concept Hashed = requires {
  typename T::hasher;
};

template <class T>
concept MapByText = std::convertible_to<typename T::key_type, std::string_view> &&
    requires(T map, typename T::key_type key) {
  map.at(key);
};

template <class T>
Value dateOf(const T& time) {
  using Millis = std::ratio_divide<typename T::period, std::milli>;
  using Ticks = std::common_type_t<typename T::rep, int64_t>;
  const Ticks ticks = static_cast<Ticks>(time.time_since_epoch().count()) * static_cast<Ticks>(Millis::num);
  const auto millis = static_cast<int64_t>(ticks / static_cast<Ticks>(Millis::den));
  return Value::date(static_cast<Ticks>(millis * Millis::den) > ticks ? millis - 1 : millis);
}

template <class R>
OwnedValue ofRange(R& range) {
  using T = std::remove_const_t<R>;
  using Iterator = decltype(std::begin(range));
  std::vector<OwnedValue> built;
  const auto keep = [&built]<class Part>(const Part& part) -> Value {
    if constexpr (Viewable<Part> && std::forward_iterator<Iterator> &&
                  std::is_lvalue_reference_v<std::iter_reference_t<Iterator>>) {
      return part;
    } else {
      return built.emplace_back(part);
    }
  };
  if constexpr (MapByText<T>) {
    std::vector<Field> fields;
    fields.reserve(range.size());
    for (const auto& [name, value] : range) fields.emplace_back(name, keep(value));
    return ownedObject(fields, Hashed<T>);
  } else if constexpr (std::same_as<ElementOf<T>, Field>) {
    std::vector<Field> fields;
    for (const Field& field : range) fields.push_back(field);  // NOLINT(performance-inefficient-vector-operation)
    return ownedObject(fields, false);
  } else {
    std::vector<Value> elements;
    if constexpr (requires { range.size(); }) elements.reserve(static_cast<size_t>(range.size()));
    for (const auto& element : range) elements.push_back(keep(element));
    return ownedArray(elements, Hashed<T>);
  }
}

template <class T>
OwnedValue convert(const T& source) {
  if constexpr (JsonDocument<T>) {
    return JsonConversion<T>::toValue(source);
  } else if constexpr (Builder<T>) {
    return source.toValue();
  } else if constexpr (TimePoint<T>) {
    return dateOf(source);
  } else if constexpr (Optional<T>) {
    return source.has_value() ? OwnedValue(*source) : OwnedValue(nullptr);
  } else if constexpr (Range<const T>) {
    return ofRange(source);
  } else if constexpr (Range<T>) {
    T copy = source;  // a view that remembers where it starts
    return ofRange(copy);
  } else {
    return [&]<size_t... I>(std::index_sequence<I...>) { return array({ValueArgument(get<I>(source))...}); }
    (std::make_index_sequence<std::tuple_size_v<T>>());
  }
}

/// Calls `use` with a view of anything that makes a value. A tuple or a list of fields needs no allocation.
template <class T, class Use>
[[gnu::always_inline]] inline void withValue(const T& source, const Use& use) {
  static_assert(!std::same_as<T, char>, "a char would be emitted as a number: emit text.substr(at, 1)");
  if constexpr (std::same_as<T, std::initializer_list<FieldArgument>>) {
    static_assert(sizeof(FieldArgument) == sizeof(Field));
    bool repeats = false;
    for (const FieldArgument& field : source) {
      for (const FieldArgument* earlier = source.begin(); earlier != &field; ++earlier)
        repeats = repeats || earlier->name == field.name;
    }
    repeats ? use(view(object(source)))
            : use(Value::objectOf({static_cast<const Field*>(source.begin()), source.size()}));
  } else if constexpr (Tuple<T> && !Viewable<T> && !Builder<T>) {
    [&]<size_t... I>(std::index_sequence<I...>) {
      use(Value::arrayOf(std::array<Value, sizeof...(I)>{ValueArgument(get<I>(source))...}));
    }
    (std::make_index_sequence<std::tuple_size_v<T>>());
  } else {
    use(ValueArgument(source));
  }
}

}  // namespace detail

template <detail::Composite T>
OwnedValue::OwnedValue(const T& source) : OwnedValue(detail::convert(source)) {}

}  // namespace mapfold
