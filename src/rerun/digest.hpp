#pragma once

#include <string_view>

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "base/interrupt.hpp"

namespace mapfold {

/// xxHash's 128 bits, which guard against chance and not against design.
using Digest = Uint128;

Digest digestOf(std::string_view bytes, uint64_t seed = 0);

/// The digest of a range of a file is the sum of those of its blocks. So ranges that meet at a block's start add up.
constexpr uint64_t kDigestBlock = 128 << 10;
constexpr uint64_t startOfBlock(uint64_t offset) { return offset / kDigestBlock * kDigestBlock; }

/// `from` is the start of a block.
Digest digestOf(const File& file, uint64_t from, uint64_t to, size_t workers, const Interrupt& interrupt);

/// Of the loaded build of mapfold or, with `all`, of the program and each of its libraries and plug-ins.
Digest digestOfCode(bool all, const Interrupt& interrupt);

}  // namespace mapfold
