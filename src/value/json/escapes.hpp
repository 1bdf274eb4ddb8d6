#pragma once

#include <string_view>

#include "base/arena.hpp"
#include "base/instruction_set.hpp"

/// The backslash escapes of JSON strings.
namespace mapfold {

/// The first backslash, or `end`.
const char* findBackslash(const char* from, const char* end);

/// Whether each backslash in a JSON text starts an escape, or is escaped. A NUL and `Buffer::kPadding` must follow it.
bool escapesAreValid(std::string_view text, InstructionSet set);

/// Resolves the escapes of what stands between a string's quotes. Half a surrogate pair becomes U+FFFD.
/// `shellSyntax` allows \' too. Returns the bad escape, or null.
const char* unescape(std::string_view raw, bool shellSyntax, Arena& arena, std::string_view& text,
                     InstructionSet set = bestInstructionSet());

}  // namespace mapfold
