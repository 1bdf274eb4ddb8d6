// A mean of means would be wrong, so the reducer adds totals, which it can take again, and finalize divides.
#include <mapfold/plugin.hpp>

using namespace mapfold;

MAPFOLD_PLUGIN(registry) {
  registry.addReduce({"totals", "The sums of letters and words"}, [](Value /*key*/, const Values& values) {
    int64_t letters = 0;
    int64_t words = 0;
    for (const Value value : values) {
      letters += value["letters"].asInt();
      words += value["words"].asInt();
    }
    return object({{"letters", letters}, {"words", words}});
  });
  registry.addFinalize({"mean", "Letters for each word"}, [](Value /*key*/, Value totals) {
    return totals["letters"].asDouble() / totals["words"].asDouble();
  });
}
