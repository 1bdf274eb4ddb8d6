#pragma once

#include "base/interrupt.hpp"
#include "store/out_modes.hpp"

namespace mapfold {

/// Gives a collection's file another name or folder, and keeps its form. False if the target exists and may not be
/// replaced.
bool moveCollection(const CollectionName& from, const CollectionName& to, bool replaces, const Interrupt& interrupt);

}  // namespace mapfold
