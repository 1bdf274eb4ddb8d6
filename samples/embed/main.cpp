// The best mark of each section, then the sections that share each best mark: two steps with no file between them.
#include <iostream>
#include <mapfold/mapfold.hpp>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: best_marks MARKS.json\n";
    return 2;
  }
  try {
    const mapfold::Response best = mapfold::Collection::files({argv[1]}).mapReduce(
        [](const mapfold::Document& doc, mapfold::Emitter& emit) { emit(doc["sec"], doc["marks"]); },
        mapfold::reducers::max());
    best.results.forEach([](const mapfold::Document& result) {
      std::cout << result["_id"].asString() << ": " << result["value"] << '\n';
    });
    std::cout << best.results.mapReduce("emit(value, _id)", "push").results.toJson() << '\n';
  } catch (const mapfold::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
