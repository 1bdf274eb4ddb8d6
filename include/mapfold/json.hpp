#pragma once

#include <exception>
#include <nlohmann/json.hpp>
#include <string_view>

#include "mapfold/value.hpp"

namespace mapfold {

/// For options and small results, never for the scan. Types that JSON lacks are Extended JSON wrappers.
using Json = nlohmann::ordered_json;

/// Relaxed Extended JSON.
Json toJson(Value value);

/// Reads JSON or mongo shell syntax, keeping every type: `{at: {$gt: ISODate("2024-01-01")}}`.
Json parseJson(std::string_view text);

/// Reads Extended JSON wrappers as typed values.
OwnedValue toValue(const Json& json);

template <class T>
struct detail::JsonConversion {
  static OwnedValue toValue(const T& json) { return mapfold::toValue(json); }
  static T fromValue(Value value) {
    static_assert(!std::same_as<T, std::string_view> && !std::is_pointer_v<T>, "it would dangle: ask for std::string");
    try {
      return toJson(value).template get<T>();
    } catch (const Json::exception& error) {
      std::throw_with_nested(Error(error.what()));
    }
  }
};

}  // namespace mapfold
