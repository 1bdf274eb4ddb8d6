#include <doctest/doctest.h>

#include <bit>
#include <charconv>
#include <nlohmann/json.hpp>

#include "input/chunks/lines.hpp"
#include "input/json/indexed_parser.hpp"
#include "support/random_values.hpp"
#include "value/json/json_tokens.hpp"
#include "value/short_key.hpp"

using namespace mapfold;

namespace {

std::string digitsOf(testing::RandomJson& random, size_t count) {
  std::string digits(count, '0');
  for (char& digit : digits) digit = static_cast<char>('0' + random.below(10));
  return digits;
}

/// What the fast reader makes of a document. It must not leave it to the slow one.
OwnedValue readIndexed(std::string_view json) {
  Buffer text;
  text.append(json);
  text.push('\0');
  Arena arena;
  IndexedParser parser(arena);
  Value value;
  REQUIRE(parser.index({text.data(), json.size()}));
  REQUIRE(parser.parse(value));
  return OwnedValue(value);
}

void requireNearestDouble(const std::string& text) {
  CAPTURE(text);
  double wanted = 0;
  std::from_chars(text.data(), text.data() + text.size(), wanted);
  const double read = readIndexed(concat('[', text, ']'))[0].asDouble();
  REQUIRE(std::bit_cast<uint64_t>(read) == std::bit_cast<uint64_t>(wanted));
}

}  // namespace

TEST_CASE("an integer of any length keeps its digits") {
  testing::RandomJson random(11);
  for (int round = 0; round < 5000; ++round) {
    const std::string number = concat(random.oneOf({"", "-"}), 1 + random.below(9), digitsOf(random, random.below(22)));
    REQUIRE(readIndexed(concat('[', number, random.oneOf({"", " "}), ",0]")).toString() == concat('[', number, ",0]"));
  }
}

TEST_CASE("a fraction becomes the nearest double, and a tie the even one") {
  testing::RandomJson random(12);
  for (int round = 0; round < 30'000; ++round) {
    const size_t whole = random.below(19);
    requireNearestDouble(concat(random.oneOf({"", "-"}), whole == 0 ? 0 : 1 + random.below(9),
                                digitsOf(random, whole == 0 ? 0 : whole - 1), '.',
                                digitsOf(random, 1 + random.below(20 - whole))));
  }
  for (int round = 0; round < 2000; ++round) {
    const uint64_t spacedByOne = (uint64_t{1} << 52) + random.below(uint64_t{1} << 52);
    for (const char* fraction : {".5", ".499", ".500", ".501"}) requireNearestDouble(concat(spacedByOne, fraction));
  }
}

TEST_CASE("escapes resolve wherever they stand in a text") {
  testing::RandomJson random(13);
  for (int round = 0; round < 5000; ++round) {
    std::string written = "\"";
    for (size_t count = random.below(6); count > 0; --count) {
      written += digitsOf(random, random.below(35));
      written += random.oneOf({"\\n", "\\\\", "\\\"", "\\/", "\\u00e9", "\\u20AC", "\\u0000", "\\ud83d\\uDE00", "é"});
    }
    written += digitsOf(random, random.below(20)) + '"';
    REQUIRE(readIndexed(concat('[', written, ']'))[0].bytes() == nlohmann::json::parse(written).get<std::string>());
  }
}

TEST_CASE("a repeated name keeps its first place and its last value, in an object of any width") {
  testing::RandomJson random(14);
  for (int round = 0; round < 1500; ++round) {
    const std::string stem = random.oneOf({"", "f", "\\u0066", "seven__", "a_name_of_several_words_"});
    std::vector<std::string> members(1 + random.below(round % 100 == 0 ? 1500 : 60));
    const size_t names = 1 + random.below(members.size() * members.size());
    for (size_t i = 0; i < members.size(); ++i) members[i] = concat('"', stem, random.below(names), stem, "\":", i);
    const std::string json = concat('{', joined(members, ","), '}');
    REQUIRE(readIndexed(json).toString() == nlohmann::ordered_json::parse(json).dump());
  }
}

TEST_CASE("text of any length and content is a key that reads back, alone and in an object") {
  testing::RandomJson random(15);
  const ObjectKey shape({"a\1", "a rather long name"});
  for (int round = 0; round < 5000; ++round) {
    std::string text(random.below(30), ' ');
    for (char& c : text) c = static_cast<char>(random.below(12) == 0 ? random.below(3) : random.below(128));
    Buffer key;
    appendKey(key, text);
    Arena arena;
    ByteReader bytes(key.view());
    REQUIRE(readKey(bytes, arena) == text);
    REQUIRE(bytes.atEnd());
    for (const Value value :
         {Value(text), Value(static_cast<int32_t>(random.below(size_t{1} << 32)) >> random.below(32))}) {
      Buffer general;
      appendKey(general, value);
      if (ShortKey words; words.encode(value)) {
        REQUIRE(words.size == general.size());
        general.append(std::string(ShortKey::kBytes - words.size, '\0'));
        REQUIRE(words.first == loadBytes<uint64_t>(general.data()));
        REQUIRE(words.second == loadBytes<uint64_t>(general.data() + 8));
      } else {
        REQUIRE((value.isString() && (text.size() - 1 >= 14 || key.size() != text.size() + 2 ||
                                      reinterpret_cast<uintptr_t>(text.data()) % 4096 > 4080)));
      }
    }

    const OwnedValue whole = object({{"a\1", text}, {"a rather long name", OwnedValue::parse(random.value())}});
    Buffer fromWhole;
    Buffer fromParts;
    REQUIRE(shape.append(fromParts, [&](size_t i) { return whole.fields()[i].value; }) == appendKey(fromWhole, whole));
    REQUIRE(fromParts.view() == fromWhole.view());
  }
}

TEST_CASE("line ends are counted alike in short and long texts") {
  testing::RandomJson random(17);
  for (int round = 0; round < 200; ++round) {
    const size_t gap = random.below(2) == 0 ? 1 : 200;
    const std::vector<std::string> ends =
        round % 2 == 0 ? std::vector<std::string>{"\n"} : std::vector<std::string>{"\n", "\r\n", "\r."};
    const size_t lines = random.below(gap == 1 ? 20'000 : 100);
    std::string text;
    for (size_t i = 0; i < lines; ++i) text += std::string(random.below(gap), 'x') + random.oneOf(ends);
    REQUIRE(countLineEnds(text) == lines);
    REQUIRE(countLineEnds(text + '\r') == lines + 1);
  }
}
