#pragma once

#include "session/commands/commands.hpp"

namespace mapfold {

/// Runs the call's command over a collection. It streams, and for one command and input it gives the same each time.
using ReadResults = void (*)(const CommandCall& call, const Collection& collection, const TakeResult& take);

/// Whether the command has no function, which may keep state, no clock, no chance, and no time limit for all of its
/// batches.
bool isRepeatable(const CommandCall& call);

/// The results for a cursor, whose client may want only the first. Where they are a large part of a large file, it
/// stops a little after the first batch and keeps the file open. The queue reads that again for the rest.
Cursors::Queue readAhead(const CommandCall& call, const Collection& collection, Cursors::Limits first,
                         ReadResults read);

}  // namespace mapfold
