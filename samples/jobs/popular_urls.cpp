// Reads lines of the Common Log Format, and counts those that hold no request.
#include <mapfold/plugin.hpp>

using namespace mapfold;

MAPFOLD_PLUGIN(registry) {
  registry.addMap({"request_path", "The path of a log line, without its query"},
                  [](const Document& doc, Emitter& emit) {
                    std::string_view request = doc["line"].asString();
                    request.remove_prefix(request.find('"') + 1);
                    request = request.substr(0, request.find('"'));  // GET /docs?page=2 HTTP/1.1
                    const size_t space = request.find(" /");
                    if (space == std::string_view::npos) return emit.count("lines with no request");
                    request.remove_prefix(space + 1);
                    emit(request.substr(0, request.find_first_of("? ")));
                  });
}
