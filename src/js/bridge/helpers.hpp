#pragma once

#include <string>
#include <string_view>

#include "js/bridge/interpreter.hpp"

namespace mapfold::js {

/// The texts of the .js files in this folder, which the build embeds.
namespace modules {
extern const std::string_view analysis, asserts, helpers, job, tape, types, zone;
}

/// Extended JSON that reads back with every type.
std::string typedJson(Value value);

/// Gives an interpreter the globals that MongoDB's server gives its JavaScript.
void installHelpers(Interpreter& interpreter, const Runtime& runtime);

}  // namespace mapfold::js
