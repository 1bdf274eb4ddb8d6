#include "base/instruction_set.hpp"

#include <simdjson.h>

namespace mapfold {
namespace {

/// simdjson's statics are destroyed at exit. Made before the host's, they outlast a thread that one of those joins.
[[gnu::constructor(101)]] void makeStaticsOfSimdjson() { (void)simdjson::get_active_implementation()->name(); }

}  // namespace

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
