#pragma once

namespace mapfold {

/// Each includes those before it. `Portable` is what every processor of the target has: SSE2, or NEON.
enum class InstructionSet { Portable, Avx2, Avx512 };

/// That of simdjson's kernel for this processor, so `SIMDJSON_FORCE_IMPLEMENTATION` chooses for both.
InstructionSet bestInstructionSet();

}  // namespace mapfold
