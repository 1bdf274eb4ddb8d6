#pragma once

#include <vector>

#include "session/commands/commands.hpp"

/// Every query scans, so an index is only a description that the session remembers.
namespace mapfold {

OwnedValue idIndex();
std::vector<OwnedValue> indexesOf(const CommandCall& call, const Namespace& space);

/// The order in which a command or statement meets the documents: `sort`, or else that of the index in its `hint`, or
/// missing. Throws for a hint to an index that is not known, or that may lack documents.
OwnedValue hintedOrder(const CommandCall& call, const Namespace& space, const Fields& fields, Value sort = {});

}  // namespace mapfold
