#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/text.hpp"

/// Each target defines it. It aborts on a finding.
void fuzz(std::string_view input);

inline void require(bool condition, std::string_view finding) {
  if (condition) return;
  std::fprintf(stderr, "finding: %s\n", mapfold::printable(finding).c_str());
  std::abort();
}
