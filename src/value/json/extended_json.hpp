#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/arena.hpp"
#include "mapfold/value.hpp"

/// The two spellings of the types that JSON lacks. Both throw `Error` for a malformed content, such as a bad date.
namespace mapfold {

/// A quick test that every Extended JSON wrapper passes.
inline bool mayBeWrapper(std::span<const Field> fields) {
  return fields.size() - 1 < 2 && fields[0].name.starts_with('$');
}

/// The value that an Extended JSON wrapper, v1 or v2, stands for. None for an object that is plain data.
std::optional<Value> readWrapper(std::span<const Field> fields, Arena& arena);

/// None unless the text is 24 hex digits.
std::optional<Value> parseObjectId(std::string_view hex, Arena& arena);

bool isShellConstructor(std::string_view name);
/// The value of a mongo shell call such as `ObjectId("...")` or `Timestamp(5, 6)`.
Value callShellConstructor(std::string_view name, std::span<const Value> arguments, Arena& arena);

}  // namespace mapfold
