#pragma once

#include "engine/window/window_bounds.hpp"

namespace mapfold {

/// Reduces each row's window.
MakeWindowFunction folding(Reduce reduce, WindowBounds bounds, OwnedValue scope = {});

/// How often whoever reads many rows drops their pages.
inline constexpr size_t kRowsPerDrop = 16 << 10;

/// For an index that cannot spill: throws if a worker has no room for so many `things`.
void expectRoomFor(size_t count, size_t bytesEach, const char* things, const Runtime& runtime);

}  // namespace mapfold
