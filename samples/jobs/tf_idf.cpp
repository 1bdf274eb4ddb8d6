// A word's weight in one issue depends on all issues that have it, so its reducer emits a result for each of them.
#include <cmath>
#include <map>
#include <mapfold/plugin.hpp>

using namespace mapfold;

MAPFOLD_PLUGIN(registry) {
  registry.addReduce(
      {"tf_idf", "For each text: its uses of the word, times the word's rarity among `texts` of the scope"},
      [](Value word, const Values& texts, Emitter& emit) {
        std::map<Value, int> uses;
        for (const Value text : texts) ++uses[text];
        const double rarity = std::log(emit.scope()["texts"].asDouble() / static_cast<double>(uses.size()));
        for (const auto& [text, count] : uses) emit(std::pair(text, word), count * rarity);
      });
}
