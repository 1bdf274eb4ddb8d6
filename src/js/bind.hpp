#pragma once

#include "engine/exec/runtime.hpp"
#include "engine/group/functors.hpp"

namespace mapfold::js {

/// Compiles each step that has `javascript` set and no factory, gives it one, and replaces its text by a short name.
/// A syntax error is thrown at once. The runtime must outlive the functors, and the last copy of them must be
/// destroyed on this thread.
void bind(Functors& functors, const Runtime& runtime);

}  // namespace mapfold::js
