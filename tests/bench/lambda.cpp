// Functors as a user would write them.
#include <algorithm>
#include <mapfold/plugin.hpp>

using namespace mapfold;

namespace {

struct Greatest {
  int64_t most = INT64_MIN;

  void add(Value value) { merge({value.asInt()}); }
  void merge(const Greatest& other) { most = std::max(most, other.most); }
  int64_t finish() const { return most; }
};

}  // namespace

MAPFOLD_PLUGIN(registry) {
  const auto map = [](const Document& doc, Emitter& emit) { emit(doc["sec"], doc["marks"]); };
  registry.addMap("declared", reads({"sec", "marks"}, map));
  registry.addMap("undeclared", map);
  registry.addMap("objects", reads({"id", "sec", "marks"}, [](const Document& doc, Emitter& emit) {
                    emit(doc["sec"], {{"a", doc["marks"]}, {"b", doc["id"]}});
                  }));
  registry.addMap("arrays", reads({"id", "sec", "marks"}, [](const Document& doc, Emitter& emit) {
                    emit(std::pair(doc["sec"], doc["marks"]), doc["id"]);
                  }));
  registry.addReduce("greatest", Greatest());
}
