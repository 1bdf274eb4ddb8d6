// The main job's map as a user would write it.
#include <mapfold/plugin.hpp>

MAPFOLD_PLUGIN(registry) {
  registry.addMap("section_marks",
                  [](const mapfold::Document& doc, mapfold::Emitter& emit) { emit(doc["sec"], doc["marks"]); });
}
