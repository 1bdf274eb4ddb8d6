// The limit of mapfold's design: reads a file on all cores and builds its index of tokens, and nothing else.
#include "engine/exec/runtime.hpp"
#include "input/chunks/chunker.hpp"
#include "input/json/indexed_parser.hpp"
#include "store/collection_data.hpp"

int main(int argc, char** argv) {
  using namespace mapfold;

  const Runtime runtime({});
  const CollectionData input{.paths = {argv + 1, argv + argc}};
  Chunker chunker(input.files(runtime), input.scanSettings(runtime));
  runWorkers(runtime.threads, [&] {
    Arena arena;
    IndexedParser parser(arena);
    for (Chunk chunk; chunker.next(chunk);) {
      if (!chunk.text.empty() && !parser.index(chunk.text)) throw Error("the file is not strict JSON");
    }
  });
}
