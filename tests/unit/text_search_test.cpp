#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "base/text.hpp"
#include "query/eval/pattern.hpp"
#include "query/eval/words.hpp"

using namespace mapfold;

namespace {

std::string wordsOf(std::string_view text) {
  Arena arena;
  std::vector<std::string_view> words;
  splitWords(text, arena, words);
  return joined(std::vector<std::string>(words.begin(), words.end()), "|");
}

}  // namespace

TEST_CASE("a word has one spelling") {
  CHECK(wordsOf("CAFE\u0301 caf\u00e9 doesn\u2019t \u2019tis") == "caf\u00e9|caf\u00e9|doesn't|tis");
  CHECK(wordsOf("ok \u2764\ufe0f \u26a0\ufe0flove a'\u0301b") == "ok|love|a|b");
}

TEST_CASE("scripts without spaces are split into words") {
  CHECK(wordsOf("我们喜欢Python编程。") == "我们|喜欢|python|编|程");
  CHECK(wordsOf("東京の天気") == "東京|の|天気");
  CHECK(wordsOf("ภาษาไทย") == "ภาษา|ไทย");
  CHECK(wordsOf("안녕하세요 세계") == "안녕하세요|세계");
}

TEST_CASE("a repeated group matches a long text") {
  const Pattern pattern("^(\\w|\\s|é)*$", nullptr);
  std::string text;
  while (text.size() < 1'000'000) text += "café au lait ";
  CHECK(pattern.foundIn(text));
  CHECK(pattern.find(text)->group(1) == " ");
  CHECK_FALSE(pattern.foundIn(text + '!'));
}
