#include <doctest/doctest.h>

#include <map>

#include "input/chunks/lines.hpp"
#include "input/json/brackets.hpp"
#include "input/json/token_index.hpp"
#include "support/random_values.hpp"
#include "support/scan_check.hpp"
#include "value/json/escapes.hpp"

using namespace mapfold;

namespace {

/// Pieces with runs of plain text between them, so that they fall on every place of a block.
std::string textOf(testing::RandomJson& random, size_t count, const std::vector<std::string>& pieces) {
  std::string text;
  while (count-- > 0) text += std::string(random.below(2) * random.below(70), 'x') + random.oneOf(pieces);
  return text;
}

}  // namespace

TEST_CASE("each instruction set resolves and checks escapes alike") {
  testing::RandomJson random(1);
  for (int round = 0; round < 5000; ++round) {
    const std::string raw =
        textOf(random, random.below(12), {"\\n", "\\\\", "\\\"", "\\/", "\\b", "\\f", "\\r", "\\t", "é", "'"}) +
        textOf(random, random.below(3), {"\\u00e9", "\\ud83d\\ude00", "\\n", "\\", "\\'", "\\é", "\\u12"});
    CAPTURE(raw);
    Arena arena;
    std::string_view wanted;
    const char* fault = unescape(raw, false, arena, wanted, InstructionSet::Portable);
    Buffer quoted;
    quoted.append(concat('"', raw, " \"", '\0'));
    for (const InstructionSet set : testing::instructionSets()) {
      std::string_view text;
      REQUIRE((unescape(raw, false, arena, text, set) == fault));
      REQUIRE(std::string(text) == std::string(wanted));
      REQUIRE(escapesAreValid(quoted.view().substr(0, quoted.size() - 1), set) == (fault == nullptr));
    }
  }
}

TEST_CASE("each instruction set finds the same tokens, and the same faults in strings") {
  testing::RandomJson random(4);
  const std::vector<std::string> sound = {"{", "}",      "[[[[[[[[[", "]", ",",    ":",
                                          " ", "\t\r\n", "1",         "é", "\"\"", "\"x\""};
  const std::vector<std::string> inString = {"\\n", "\\\\", "\\\"", "\\u00e9", "é", "€", "😀", "{,", " ", "\x7f"};
  const std::vector<std::string> faults = {"\"", "\\", "\\u123", "\xc3", "\xa9", "\xf0\x9f\x98", "\x1f", "\n", {'\0'}};
  size_t accepted = 0;
  std::map<InstructionSet, TokenIndex> indexes;  // each goes by its last text
  for (int round = 0; round < 6000; ++round) {
    std::string text;
    for (size_t parts = random.below(5); parts-- > 0;) {
      text += textOf(random, random.below(6), sound) + '"' + textOf(random, random.below(3), inString);
      text += std::string(random.below(300), 'x') + textOf(random, random.below(8) == 0 ? 1 : 0, faults);
      text += std::string(random.below(2) * random.below(300), 'x') + '"';
    }
    text += textOf(random, random.below(8) == 0 ? 1 : 0, faults);
    CAPTURE(text);
    Buffer padded;
    padded.append(text + '\0');
    const auto tokensBy = [&](InstructionSet set) {
      TokenIndex& index = indexes.try_emplace(set, set).first->second;
      const Token first = index.build(padded.view().substr(0, text.size()));
      if (first == nullptr) return std::vector<uint32_t>();
      std::vector<uint32_t> tokens(first, first + index.tokensFrom(first));
      tokens.push_back(index.escapes().empty() ? 2 : escapesAreValid(index.escapes(), set) ? 1 : 0);
      return tokens;
    };
    const std::vector<uint32_t> wanted = tokensBy(InstructionSet::Portable);
    accepted += wanted.empty() ? 0 : 1;
    for (const InstructionSet set : testing::instructionSets()) REQUIRE(tokensBy(set) == wanted);
  }
  CHECK(accepted > 3000);
}

TEST_CASE("each instruction set counts line ends alike") {
  testing::RandomJson random(2);
  for (size_t count = 0; count < 900; count += 3) {
    const std::string text =
        count % 2 == 0 ? textOf(random, count, {"\n", "\r\n", "\r"}) : std::string(40 * count, '\n');
    uint64_t wanted = 0;
    for (size_t at = findLineEnd(text, 0); at < text.size(); at = findLineEnd(text, nextLineStart(text, at))) ++wanted;
    for (const InstructionSet set : testing::instructionSets()) REQUIRE(countLineEnds(text, set) == wanted);
  }
}

TEST_CASE("each instruction set follows brackets alike") {
  testing::RandomJson random(3);
  for (int round = 0; round < 2000; ++round) {
    const std::string text =
        textOf(random, random.below(30), {"[", "{", "[{", "}", "]", "\"]\"", "\"", "\\", "\"/'\""});
    const BracketScan wanted = scanBrackets(text, false, InstructionSet::Portable);
    for (const InstructionSet set : testing::instructionSets()) {
      const BracketScan found = scanBrackets(text, false, set);
      REQUIRE((found.lastEnd == wanted.lastEnd && found.ranOut == wanted.ranOut));
    }
  }
}
