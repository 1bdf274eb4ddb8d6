#pragma once

#include "engine/exec/output.hpp"
#include "input/tables.hpp"

namespace mapfold {

/// Runs `produce`, which opens a job's inputs and writes to the output that it is given. That lets CSV be read once, on
/// a guess at its columns' types. After a wrong guess it runs again, with nothing written or logged so far, so it must
/// keep nothing from one call to the next.
inline void attempt(const Runtime& runtime, const Output& output, const std::function<void(const Output&)>& produce) {
  Output guarded = output;
  if (output.write) {
    guarded.write = [&](std::string_view bytes, uint64_t documents) {
      runtime.tables->commit();
      output.write(bytes, documents);
    };
  }
  runtime.tables->attempt([&] { produce(guarded); });
}

}  // namespace mapfold
