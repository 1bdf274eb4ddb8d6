#pragma once

#include "engine/exec/runtime.hpp"
#include "engine/group/functors.hpp"
#include "mapfold/registry.hpp"

namespace mapfold {

/// Replaces a text `@file.js` by the JavaScript in that file.
void readScriptFile(FunctorInfo& functor);

/// Makes the functors that are given as text: registered names, JavaScript and `@file.js`. A null registry means the
/// built-ins. `combine` and `timezone` are the job's options. `ofPairs` is as in `Vocabulary`. The runtime must outlive
/// the functors.
void resolveFunctors(Functors& functors, const Registry* registry, bool combine, std::string_view timezone,
                     bool ofPairs, const Runtime& runtime);

}  // namespace mapfold
