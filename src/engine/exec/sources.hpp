#pragma once

#include <functional>
#include <memory>

#include "input/chunks/batch_builder.hpp"

namespace mapfold {

/// The documents that `produce` adds, with no places.
std::unique_ptr<Source> oneChunk(std::function<void(BatchBuilder&)> produce);

/// All of `first`, and then all of `second`.
std::unique_ptr<Source> concatenated(std::unique_ptr<Source> first, std::unique_ptr<Source> second);

}  // namespace mapfold
