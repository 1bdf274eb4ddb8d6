// The main job's map as a user would write it.
#include <mapfold/plugin.hpp>

MAPFOLD_PLUGIN(registry) {
  const auto map = [](const mapfold::Document& doc, mapfold::Emitter& emit) { emit(doc["sec"], doc["marks"]); };
  registry.addMap("declared", mapfold::reads({"sec", "marks"}, map));
  registry.addMap("undeclared", map);
}
