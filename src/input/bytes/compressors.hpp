#pragma once

#include "input/bytes/compressor.hpp"

namespace mapfold {

/// With `Compression::None`, it passes the bytes on.
std::unique_ptr<Compressor> makeCompressor(Compression compression, Compressor::Sink sink);

}  // namespace mapfold
