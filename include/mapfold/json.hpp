#pragma once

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

template <class J>
struct JsonConversion {
  static OwnedValue toValue(const J& json) { return mapfold::toValue(json); }
};

}  // namespace mapfold
