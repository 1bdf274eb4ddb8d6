#pragma once

#include "engine/shuffle/run.hpp"
#include "value/failure.hpp"

namespace mapfold {

/// Takes all entries, for a spill, a cache or a cluster, and calls `write(key, marked, savedState)` for each. The state
/// is missing for an entry that is only a key. `ShuffleWriter::restore` takes them back.
template <class Write>
void saveEntries(const std::vector<Column>& columns, MergedEntries& entries, const Interrupt& interrupt,
                 const Write& write) {
  for (uint64_t count = 0; !entries.atEnd(); ++count) {
    if (count % 1024 == 0) interrupt.check();
    const MergedEntries::Taken entry = entries.take();
    const Column& column = columns[entry.key.column()];
    const auto save = [&] {
      try {
        return column.type != nullptr ? column.type->save(entry.state) : OwnedValue();
      } catch (...) {
        rethrowAt("", column.functor);
      }
    };
    write(entry.key, entry.marked, view(save()));
  }
}

}  // namespace mapfold
