#pragma once

#include "session/commands/commands.hpp"

namespace mapfold {

/// Runs the call's command over a collection, and reads no other.
using ReadResults = std::function<void(const CommandCall& call, const Collection& collection, const TakeResult& take)>;

/// Whether one of the words, which have spaces between them, is the name of a field at any depth or a variable that is
/// read.
bool mentions(Value value, std::string_view words);

/// The results for a cursor, whose client may want only the first. It keeps a large file open, so that the queue can
/// make them again. `first` is for a command that streams: where the results are a large part of the file, it stops a
/// little after that batch.
Cursors::Queue readAhead(const CommandCall& call, const Collection& collection, std::optional<Cursors::Limits> first,
                         const ReadResults& read);

}  // namespace mapfold
