#include "store/splice.hpp"

#include <doctest/doctest.h>

#include <random>

#include "base/text.hpp"
#include "value/bson.hpp"

namespace mapfold {
namespace {

/// Of few names and values, so that two texts have much in common.
std::string looseJson(std::mt19937& random, int depth) {
  const auto pick = [&](std::initializer_list<const char*> texts) { return texts.begin()[random() % texts.size()]; };
  const auto space = [&] { return pick({"", "", " ", "\n  ", " /* a, } */ ", " // b ]\n"}); };
  const auto kind = depth == 0 ? 0 : depth == 3 ? 2 : random() % 4;
  if (kind > 1)
    return pick({"1", "1.0", "1.00", "NumberLong(1)", "'x'", "/a/i", "MinKey", "{$date: 5}", "DBRef('c', 1)", "null"});
  std::string text = kind == 0 ? "{" : "[";
  for (auto left = random() % 5; left-- > 0;) {
    text += space();
    if (kind == 0) text += concat(pick({"a", "'b'", "\"c\"", "d"}), pick({":", " : "}));
    text += looseJson(random, depth + 1);
    text += space();
    if (left != 0 || random() % 4 == 0) text += ',';
  }
  return concat(text, space(), kind == 0 ? '}' : ']');
}

TEST_CASE("a spliced document reads back as the new one, and an unchanged one keeps all its bytes") {
  std::mt19937 random(23);
  for (int round = 0; round < 5000; ++round) {
    const std::string old = looseJson(random, 0);
    const OwnedValue before = OwnedValue::parse(old);
    const OwnedValue after = OwnedValue::parse(looseJson(random, 0));
    CAPTURE(old);
    CAPTURE(after);
    Buffer json;
    appendSplicedJson(json, old, after);
    REQUIRE(isIdentical(view(OwnedValue::parse(json.view())), after));
    json.clear();
    appendSplicedJson(json, old, before);
    REQUIRE(json.view() == old);

    Buffer oldBson;
    Buffer spliced;
    Buffer whole;
    appendBson(oldBson, before);
    appendSplicedBson(spliced, oldBson.view(), after);
    appendBson(whole, after);
    REQUIRE(spliced.view() == whole.view());
  }
}

}  // namespace
}  // namespace mapfold
