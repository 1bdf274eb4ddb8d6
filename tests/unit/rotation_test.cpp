#include <doctest/doctest.h>

#include <fstream>

#include "base/scratch_folder.hpp"
#include "base/text.hpp"
#include "input/bytes/steady_file.hpp"
#include "rerun/followed_input.hpp"

using namespace mapfold;

namespace {

/// A followed folder, which is looked at as if some seconds had passed since the last change to a file.
class FollowedFolder {
 public:
  void append(const std::string& name, std::string_view bytes) {
    std::ofstream(pathOf(name), std::ios::app) << bytes;
    noteChange(name);
  }
  void rename(const std::string& from, const std::string& to) {
    std::filesystem::rename(pathOf(from), pathOf(to));
    noteChange(to);
  }
  void truncate(const std::string& name) { std::filesystem::resize_file(pathOf(name), 0); }

  /// The text that counts then.
  std::string readAfter(int seconds) {
    std::string all;
    for (FollowedFile* source : input_.look(changed_ + std::chrono::seconds(seconds))) {
      const InputFile file = input_.open(*source);
      Stretch& stretch = *file.stretch;
      std::string text(stretch.end - stretch.from.offset, '\0');
      file.pinned->readAt(stretch.from.offset, text.data(), text.size());
      if (stretch.holdsBack) text.resize(text.rfind('\n') + 1);
      stretch.reached = Bookmark{stretch.from.offset + text.size()};
      input_.advance(*source);
      all += text;
    }
    return all;
  }
  bool hasNoted(std::string_view words) const { return notes_.find(words) != std::string::npos; }

 private:
  std::filesystem::path pathOf(const std::string& name) const { return logs_ / name; }
  void noteChange(const std::string& name) {
    const timespec time = openForReading(pathOf(name)).status().st_ctim;
    changed_ = std::chrono::system_clock::from_time_t(time.tv_sec) + std::chrono::microseconds(time.tv_nsec / 1000);
  }
  std::filesystem::path madeFolder() const {
    std::filesystem::create_directory(scratch_.path() / "logs");
    return scratch_.path() / "logs";
  }

  const ScratchFolder scratch_{std::filesystem::temp_directory_path()};
  const std::filesystem::path logs_ = madeFolder();
  std::string notes_;
  const Runtime runtime_{Execution{.log = [this](std::string_view line) { notes_ += line; }}};
  FollowedInput input_{runtime_, CollectionData{.paths = {logs_}}, {}};
  FollowedFile::Time changed_;
};

std::string numberedLines(int count) {
  std::string lines;
  for (int i = 0; i < count; ++i) lines += concat("{\"n\": ", i, "}\n");
  return lines;
}

}  // namespace

TEST_CASE_FIXTURE(FollowedFolder, "a rotated file is read on until it has been quiet for a minute") {
  append("a.jsonl", "1\n");
  REQUIRE(readAfter(0) == "1\n");
  append("b.jsonl", "");
  rename("a.jsonl", "../old");
  CHECK(readAfter(59) == "");
  append("../old", "2\n");
  CHECK(readAfter(0) == "2\n");
  CHECK(readAfter(61) == "");
  append("../old", "3\n");
  CHECK(readAfter(0) == "");
}

TEST_CASE_FIXTURE(FollowedFolder, "a file that leaves its folder empty is read on") {
  append("a.jsonl", "1\n");
  REQUIRE(readAfter(0) == "1\n");
  rename("a.jsonl", "../old");
  append("../old", "2\n");
  CHECK(readAfter(0) == "2\n");
}

TEST_CASE_FIXTURE(FollowedFolder, "half a line waits for good in a listed file, and two seconds in a rotated one") {
  append("a.jsonl", "1\n2");
  REQUIRE(readAfter(0) == "1\n");
  CHECK(readAfter(3600) == "");
  append("b.jsonl", "");
  rename("a.jsonl", "../old");
  CHECK(readAfter(1) == "");
  CHECK(readAfter(3) == "2");
}

TEST_CASE("a file that repeats another counts after a quiet minute, or ten seconds if it is short") {
  for (const auto& [lines, patience] : {std::pair(3, 10), std::pair(300, 60)}) {
    FollowedFolder folder;
    const std::string text = numberedLines(lines);
    folder.append("a.jsonl", text);
    REQUIRE(folder.readAfter(0) == text);
    folder.append("b.jsonl", text);
    CHECK(folder.readAfter(0) == "");
    CHECK(folder.readAfter(patience - 1) == "");
    CHECK_FALSE(folder.hasNoted("count twice"));
    CHECK(folder.readAfter(patience + 1) == text);
    CHECK(folder.hasNoted("count twice"));
  }
}

TEST_CASE_FIXTURE(FollowedFolder, "a copy never counts if its original is truncated within the minute") {
  const std::string text = numberedLines(300);
  append("a.jsonl", text);
  REQUIRE(readAfter(0) == text);
  append("b.jsonl", text);
  CHECK(readAfter(0) == "");
  truncate("a.jsonl");
  CHECK(readAfter(59) == "");
  CHECK(readAfter(3600) == "");
  CHECK(hasNoted("does not count again"));
}

TEST_CASE_FIXTURE(FollowedFolder, "a shorter file in the place of another has ten seconds to become its copy") {
  const std::string text = numberedLines(300);
  const std::string start = numberedLines(200);
  append("a.jsonl", text);
  REQUIRE(readAfter(0) == text);
  append("../new", start);
  rename("../new", "a.jsonl");
  // They run from the look that finds it.
  CHECK(readAfter(20) == "");
  CHECK(readAfter(29) == "");
  SUBCASE("it does") {
    append("a.jsonl", text.substr(start.size()) + "1\n");
    CHECK(readAfter(0) == "1\n");
  }
  SUBCASE("it stays short") { CHECK(readAfter(31) == start); }
}

TEST_CASE_FIXTURE(FollowedFolder, "a compressed file that is cut short waits for ten quiet seconds") {
  const std::string start = "\x1f\x8b\x08\n";
  append("a.jsonl.gz", start);
  CHECK(readAfter(9) == "");
  CHECK(readAfter(11) == start);
}

TEST_CASE("a short file is taken for the copy of a truncated one only if it is at most ten seconds younger") {
  FollowedFile gone{.input = {"log", "", ""}, .id = {1, 1}, .isOrphan = true, .wasTruncated = true, .head = "1\n"};
  gone.read = gone.seen = {2, 7, 7};
  const auto kindAfter = [&](int seconds) {
    const FollowedFile copy{.input = {"log.1", "", ""},
                            .id = {1, 2},
                            .changed = gone.changed + std::chrono::seconds(seconds),
                            .head = gone.head,
                            .seen = gone.seen};
    return Kinship::of(copy, gone, {}, {}).kind;
  };
  CHECK(kindAfter(9) == Kinship::Kind::Heir);
  CHECK(kindAfter(11) == Kinship::Kind::Alike);
}
