#pragma once

#include <string_view>

#include "base/bytes.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

enum class JsonStyle {
  Relaxed,    ///< Relaxed Extended JSON v2. An integer past 64 bits is written as plain digits.
  KeepTypes,  ///< The same, but a small long keeps its `$numberLong`, so that reading gives back every type.
  Exact,      ///< And a date keeps its nanoseconds as `$exactDate`: for options, which only mapfold reads.
};

/// Compact. A missing value is null. Throws for text that is not UTF-8.
void appendJson(Buffer& out, Value value, JsonStyle style = JsonStyle::Relaxed);
void appendJsonString(Buffer& out, std::string_view text);

}  // namespace mapfold
