#pragma once

#include "engine/exec/runtime.hpp"
#include "engine/group/functors.hpp"
#include "mapfold/registry.hpp"

namespace mapfold {

/// Makes the functors that are given as text: registered names and JavaScript. A null registry means the
/// built-ins. `combine` and `timezone` are the job's options. `ofPairs` is as in `Vocabulary`. The runtime must outlive
/// the functors.
void resolveFunctors(Functors& functors, const Registry* registry, bool combine, std::string_view timezone,
                     bool ofPairs, const Runtime& runtime);

}  // namespace mapfold
