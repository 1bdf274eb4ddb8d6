#pragma once

#include <cstdint>

namespace mapfold {

// What a job or a shared budget may use. Zero asks for the default, and what is out of range is a usage error.
uint64_t memoryToUse(uint64_t asked);
unsigned threadsToUse(unsigned asked, uint64_t memory);

}  // namespace mapfold
