// A map functor with an argument, a hook at each end, the scope and a counter.
#include <mapfold/plugin.hpp>
#include <unordered_set>

using namespace mapfold;

struct ExceptStopWords {
  Selector word;
  std::unordered_set<std::string_view> stop{};

  void begin(Emitter& emit) {
    for (const Value each : emit.scope()["stop"].elements()) stop.insert(each.asString());
  }
  void operator()(const Document& doc, Emitter& emit) {
    word.forEach(doc, [&](std::span<const Value> row) {
      if (stop.contains(row[0].asString())) {
        emit.count("stop words");
      } else {
        emit(row[0]);
      }
    });
  }
  void end(Emitter& emit) const { word.reportPaths(emit); }
};

MAPFOLD_PLUGIN(registry) {
  registry.addMap({"except_stop_words", "Each word that is not in the scope's list `stop`"},
                  [](const Arguments& arguments) {
                    arguments.expect(1, 1);
                    return ExceptStopWords{arguments.select()};
                  });
}
