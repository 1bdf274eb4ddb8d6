#pragma once

#include "engine/group/script_language.hpp"

namespace mapfold::js {

/// The two halves of `ScriptLanguage`.
void bind(Functors& functors, const Runtime& runtime);
std::unique_ptr<ScriptFunctions> prepareFunctions(Value texts, Value scope, const Runtime& runtime, bool strict,
                                                  bool onlyDoubles);

}  // namespace mapfold::js
