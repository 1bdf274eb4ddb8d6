#pragma once

#include <string>

#include "mapfold/value.hpp"

/// Text that stands for a number or a time does not order as they do: "9" comes after "100".
namespace mapfold {

/// The number (also "1,200.00", "$9.50" or "12%") or the date that a value spells as text. Missing for all else.
OwnedValue speltBy(Value text);

/// The rest of a message, after "these are": what they are, and the call that reads `path` as such.
std::string explainSpelt(Value example, std::string_view path = "...");

}  // namespace mapfold
