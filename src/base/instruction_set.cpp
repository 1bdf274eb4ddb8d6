#include "base/instruction_set.hpp"

#include <simdjson.h>

namespace mapfold {

InstructionSet bestInstructionSet() {
  static const InstructionSet kBest = [] {
    const auto& name = simdjson::get_active_implementation()->name();
    return name == "icelake"   ? InstructionSet::Avx512
           : name == "haswell" ? InstructionSet::Avx2
                               : InstructionSet::Portable;
  }();
  return kBest;
}

}  // namespace mapfold
