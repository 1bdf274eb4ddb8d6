#include "fuzz.hpp"

#ifdef MAPFOLD_LIBFUZZER

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}

#else

#include "base/file.hpp"
#include "mapfold/value.hpp"

/// Without libFuzzer: runs the seeds, which include every past finding, and each start of them.
int main(int argc, char** argv) {
  require(argc == 2, "give a file of seeds");
  const auto seeds = mapfold::OwnedValue::parse(mapfold::readWholeFile(argv[1]));
  require(seeds.size() != 0, "there are no seeds");
  for (const mapfold::Value seed : seeds.elements()) {
    for (size_t size = 0; size <= seed.size(); ++size) fuzz(seed.bytes().substr(0, size));
  }
}

#endif
