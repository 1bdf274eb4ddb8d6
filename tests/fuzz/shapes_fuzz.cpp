// The shape scan against the relaxed reader, on documents whose shapes it knows and on small changes to them.
#include <functional>
#include <random>

#include "fuzz.hpp"
#include "support/scan_check.hpp"

using namespace mapfold;

void fuzz(std::string_view input) {
  if (input.empty()) return;
  std::mt19937_64 random(std::hash<std::string_view>()(input));
  PathSet paths = random() % 8 == 0 ? PathSet::all() : PathSet();
  for (const char* path : {"a", "b", "a.a", "a.b", "b.a.b", "c.0", "$oid", "b.$date"}) {
    if (random() % 4 == 0) paths.add(splitPath(path));
  }
  testing::ScanCheck check(paths, testing::anyInstructionSet(random()));
  const auto read = [&check](std::string_view text) {
    const std::string difference = check.differenceIn(text);
    require(difference.empty(), difference);
  };
  read(input);
  read(input);
  if (check.accepted == 0) return;
  std::string many;
  for (int i = 0; i < 10; ++i) many += concat(input, '\n');
  constexpr std::string_view kBytes = "{}[],:\"\\ 019-+.eEau$";
  for (int i = 0; i < 12; ++i) {
    std::string changed(input);
    const char byte = i % 4 == 0 ? static_cast<char>(random()) : kBytes[random() % kBytes.size()];
    changed.replace(random() % input.size(), i % 3 == 0 ? 0 : 1, i % 3 == 1 ? 0 : 1, byte);
    // After many of one shape, documents are read by columns.
    read(i < 3 ? concat(many, changed, '\n', input) : changed);
  }
}
