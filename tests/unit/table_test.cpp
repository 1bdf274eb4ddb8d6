#include <doctest/doctest.h>

#include <random>

#include "mapfold/mapfold.hpp"
#include "support/reading.hpp"

using namespace mapfold;

namespace {

/// Writes tables by one convention, and knows what they hold.
class TableWriter {
 public:
  explicit TableWriter(uint64_t seed) : random_(seed) {
    delimiter_ = ",;\t"[below(3)];
    decimal_ = ".,"[below(2)];
    thousands_ = std::array<std::string, 4>{"", decimal_ == '.' ? "," : ".", " ", "\u00a0"}[below(4)];
    quotesAll_ = below(3) == 0;
  }

  /// The files, in order. One row, which may be anywhere, has the only cells that settle the types.
  std::vector<std::string> write(Json& documents) {
    const size_t rows = 2 + below(120);
    const size_t telling = below(2) == 0 ? rows - 1 : below(rows);
    std::vector<std::string> files;
    for (size_t row = 0; row < rows; ++row) {
      if (row == 0 || below(40) == 0) {
        files.emplace_back(below(4) == 0 ? "Sales\n\n" : "");
        addRow(files.back(), {"name", "code", "amount", "paid"});
      }
      const bool tells = row == telling;
      const std::string code = concat(tells ? "0" : "", 1 + below(9999));
      const uint64_t whole = below(below(2) == 0 ? 1000 : 10'000'000);
      const bool isGap = !tells && below(8) == 0;
      const bool paid = below(2) == 0;
      const std::string amount = grouped(whole) + (tells ? concat(decimal_, "25") : "");
      addRow(files.back(), {"a;b", code, isGap ? std::array{"", "NA", "\\N"}[below(3)] : amount,
                            !tells ? ""
                            : paid ? "TRUE"
                                   : "false"});
      documents.push_back({{"code", code},
                           {"amount", isGap   ? Json()
                                      : tells ? Json(static_cast<double>(whole) + 0.25)
                                              : Json(whole)},
                           {"paid", tells ? Json(paid) : Json()}});
    }
    return files;
  }

  ReadOptions options() const { return {.format = InputFormat::Csv, .decimal = delimiter_ == decimal_ ? "," : ""}; }
  size_t below(size_t limit) { return random_() % limit; }

 private:
  std::string grouped(uint64_t whole) const {
    std::string digits = concat(whole);
    for (size_t at = digits.size(); at > 3;) digits.insert(at -= 3, thousands_);
    return digits;
  }

  void addRow(std::string& file, const std::vector<std::string>& cells) const {
    for (const std::string& cell : cells) {
      const bool quoted = quotesAll_ || cell.find(delimiter_) != std::string::npos;
      file += concat(quoted ? "\"" : "", cell, quoted ? "\"" : "", &cell == &cells.back() ? '\n' : delimiter_);
    }
  }

  std::mt19937_64 random_;
  char delimiter_;
  char decimal_;
  std::string thousands_;
  bool quotesAll_;
};

}  // namespace

TEST_CASE("typed tables are read back, by any convention, thread count and size of chunk") {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    TableWriter writer(seed);
    Json documents = Json::array();
    const std::vector<std::string> contents = writer.write(documents);
    const std::vector<testing::MemoryFile> files(contents.begin(), contents.end());
    std::vector<std::filesystem::path> paths;
    paths.reserve(files.size());
    for (const testing::MemoryFile& file : files) paths.emplace_back(file.path());
    const Collection table = Collection::files(paths, writer.options());
    const Execution execution{.threads = static_cast<unsigned>(1 + writer.below(3)),
                              .chunkBytes = 16 + writer.below(400)};
    CAPTURE(seed);
    // One streams its output, and the other guesses to the end.
    REQUIRE(table.find({.execution = execution, .select = "{code, amount, paid}"}).toJson() == documents);
    const Response response = table.mapReduce("emit(0, {code, amount, paid})", "push", {.execution = execution});
    REQUIRE(response.results.toJson()[0]["value"] == documents);
    REQUIRE(response.counts.input == documents.size());
  }
}
