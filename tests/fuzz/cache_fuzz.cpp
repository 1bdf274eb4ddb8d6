// Cached states. As it is, the input loads as an entry or gives an Error. As a list of edits, each of two bytes for a
// place and one for a change, it damages the entry of a file that then grows: the job still gives a whole run's bytes.
#include <fcntl.h>

#include "base/scratch_folder.hpp"
#include "fuzz.hpp"
#include "mapfold/database.hpp"
#include "rerun/cache_entry.hpp"

using namespace mapfold;

namespace {

void writeFile(const std::filesystem::path& path, std::string_view bytes) {
  File::open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600).write(bytes);
}

struct Fixture {
  Fixture() {
    for (int i = 0; i < 200; ++i) rows += concat("key", i % 3, ',', i, '\n');
    rows += "key0,1";
    writeFile(input, rows);
    sameAnswer = answer(true);
    entryPath = std::filesystem::directory_iterator(folder.path() / "cache")->path();
    entry = readWholeFile(entryPath);
    writeFile(input, rows + "5\n");
    grownAnswer = answer(false);
  }

  std::string answer(bool cached) const {
    std::string lines;
    Options options{.out = Out::lines([&](std::string_view more) { lines += more; }), .execution = {.threads = 1}};
    if (cached) options.cache.folder = folder.path() / "cache";
    Collection::files({input}).mapReduce("emit(k, n)", "{s: sum, z: last, all: push, kinds: count_distinct}", options);
    return lines;
  }

  const ScratchFolder folder{std::filesystem::temp_directory_path()};
  const std::filesystem::path input = folder.path() / "in.csv";
  std::string rows = "k,n\n";
  std::filesystem::path entryPath;
  std::string entry;
  std::string sameAnswer;
  std::string grownAnswer;
};

void checkLoading(std::string_view input) {
  Buffer saved;
  try {
    CacheEntry::load(input).save(saved);
  } catch (const Error& error) {
    return require(*error.what() != '\0', "an error has no text");
  }
  Buffer again;
  CacheEntry::load(saved.view()).save(again);
  require(again.view() == saved.view(), "a saved entry loads as another");
}

}  // namespace

void fuzz(std::string_view input) {
  checkLoading(input);
  static const Fixture kFixture;
  std::string entry = kFixture.entry;
  const bool grows = input.size() % 2 != 0;
  for (; input.size() >= 3 && !entry.empty(); input.remove_prefix(3)) {
    const size_t at = loadBytes<uint16_t>(input.data()) % entry.size();
    if (input[2] == '-') entry.erase(at, 1);
    if (input[2] == '+') entry.insert(at, 1, entry[at]);
    if (input[2] == '.') entry.resize(at);
    if (at < entry.size() && input[2] > '.') entry[at] = static_cast<char>(entry[at] ^ (input[2] - '.'));
  }
  writeFile(kFixture.entryPath, entry);
  writeFile(kFixture.input, kFixture.rows + (grows ? "5\n" : ""));
  require(kFixture.answer(true) == (grows ? kFixture.grownAnswer : kFixture.sameAnswer), "the answer is another");
}
