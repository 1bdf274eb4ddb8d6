#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "mapfold/sum.hpp"
#include "support/random_values.hpp"
#include "value/key.hpp"
#include "value/number/rational.hpp"
#include "value/time/date_text.hpp"
#include "value/time/dates.hpp"
#include "value/values.hpp"

using namespace mapfold;

namespace {

std::string reread(std::string_view text) { return OwnedValue::parse(text).toString(); }

std::string keyOf(Value value) {
  Buffer key;
  appendKey(key, value);
  return std::string(key.view());
}

Sum sumOf(std::string_view numbers) {
  Sum sum;
  const OwnedValue list = OwnedValue::parse(numbers);
  for (const Value number : list.elements()) sum.add(number);
  return sum;
}

}  // namespace

TEST_CASE("values are written as relaxed Extended JSON, whatever their spelling") {
  CHECK(reread("[1, 1.0, -0.0, 1e21, 0.00001, 1e-7, 100000.0]") == "[1,1.0,-0.0,1e+21,0.00001,1e-07,100000.0]");
  CHECK(reread("[18446744073709551616, -9223372036854775808, 1e400]") ==
        R"([18446744073709551616,-9223372036854775808,{"$numberDecimal":"1E+400"}])");
  CHECK(reread(R"([NumberDecimal("1.10"), NumberDecimal("0.0000001"), NumberLong("5"), NaN])") ==
        R"([{"$numberDecimal":"1.10"},{"$numberDecimal":"1E-7"},5,{"$numberDouble":"NaN"}])");
  CHECK(reread(R"([ISODate("2024-02-29T10:20:30.4567+02:00"), {"$date": -1}])") ==
        R"([{"$date":"2024-02-29T08:20:30.456Z"},{"$date":{"$numberLong":"-1"}}])");
  CHECK(reread(R"({"$binary": "AQID", "$type": "80"})") == R"({"$binary":{"base64":"AQID","subType":"80"}})");
  CHECK(reread("/a[/]b/mi") == R"({"$regularExpression":{"pattern":"a[/]b","options":"im"}})");
  CHECK(reread(R"("\ud83d\ude00 \ud83d \ude00 \u001b")") == "\"😀 \uFFFD \uFFFD \\u001b\"");
  CHECK(reread(R"({"a": 1, "b": 2, "\u0061": 3})") == R"({"a":3,"b":2})");
  CHECK(reread(R"({"$oid": 5, "$ref": "x"})") == R"({"$oid":5,"$ref":"x"})");
}

TEST_CASE("what cannot be held exactly is refused") {
  for (const char* text : {"12345678901234567890123456789012345", "1e9999", "01", "1.", R"({"$oid": "12"})",
                           R"({"$numberInt": "3000000000"})", R"({"$date": "2023-02-29"})", R"({"$date": 1.5})",
                           R"("\x")", "\"\t\"", "\"\xe9\"", "True", "[1 2]"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(OwnedValue::parse(text), Error);
  }
  CHECK_THROWS_AS(Value("\xff").toString(), Error);
  CHECK_THROWS_AS(Value(2.5).asInt(), Error);
  CHECK_THROWS_AS(Value("5").asDouble(), Error);
  CHECK_THROWS_AS(static_cast<void>(Value(UINT64_MAX)), Error);
}

TEST_CASE("values follow BSON order") {
  const OwnedValue ascending =
      OwnedValue::parse(R"([MinKey, null, NaN, -Infinity, NumberDecimal("-1E+400"), -1, NumberDecimal("-1E-400"), 0,
      NumberDecimal("0.1"), 0.1, 9007199254740992.0, 9007199254740993, 9223372036854775807, 9223372036854775808, 1e308, 1e400, Infinity,
      "", "\u0000", "A", "a", "é", {}, {b: 1}, {a: "x"}, [], [1], [1, 1], [2], BinData(0, "/w=="), BinData(0, "AAA="),
      ObjectId("000000000000000000000000"), false, true, Date(-1), Date(0), Timestamp(1, 2), Timestamp(4000000000, 1), /a/, /a/i, MaxKey])");
  for (size_t i = 1; i < ascending.size(); ++i) {
    CAPTURE(ascending[i]);
    CHECK(ascending[i - 1] < ascending[i]);
    CHECK(keyOf(ascending[i - 1]) < keyOf(ascending[i]));
  }
}

TEST_CASE("the byte order of keys is the order of their values") {
  testing::RandomJson random(1);
  for (int round = 0; round < 20'000; ++round) {
    const OwnedValue left = OwnedValue::parse(round % 2 == 0 ? random.value() : random.number());
    const OwnedValue right = OwnedValue::parse(round % 2 == 0 ? random.value() : random.number());
    CAPTURE(left);
    CAPTURE(right);
    REQUIRE(((keyOf(left) <=> keyOf(right)) == (left <=> right)));
    REQUIRE(keyOf(left).starts_with(keyOf(right)) == (left == right));
  }
}

TEST_CASE("a sort's key keeps the nanoseconds of dates at any depth") {
  testing::RandomJson random(3);
  const auto dated = [&] {
    const std::string date =
        concat(R"({$exactDate: "1969-12-31T23:59:59.99)", random.oneOf({"8", "8000001", "8256", "9"}), "Z\"}");
    const std::string rest = random.value(1);
    return OwnedValue::parse(
        random.oneOf({date, concat('[', date, ',', rest, ']'), concat("{a: [1, {b: ", date, "}], c: ", rest, '}')}));
  };
  for (int round = 0; round < 2000; ++round) {
    const std::array values = {dated(), dated()};
    std::array<Buffer, 2> keys;
    Arena arena;
    for (const size_t side : {0, 1}) {
      appendSortKey(keys[side], values[side], false);
      ByteReader in(keys[side].view());
      REQUIRE(readSortKey(in, arena) == view(values[side]));
      REQUIRE(in.atEnd());
    }
    REQUIRE(((keys[0].view() <=> keys[1].view()) == (values[0] <=> values[1])));
  }
}

TEST_CASE("sums are exact and rounded once") {
  CHECK(sumOf("[1e16, 1.0, -1e16]").finish().toString() == "1.0");
  CHECK(sumOf("[1e308, 1e308, 5e-324, -1e308, -1e308]").finish().toString() == "5e-324");
  CHECK(sumOf("[0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1]").finish().toString() == "1.0");
  CHECK(sumOf("[9223372036854775807, 9223372036854775807, null]").finish().toString() == "18446744073709551614");
  CHECK(sumOf("[9223372036854775807, 1, -2]").finish().toString() == "9223372036854775806");
  CHECK(sumOf(R"([NumberDecimal("1.10"), 2, NumberDecimal("0.2")])").finish().toString() ==
        R"({"$numberDecimal":"3.30"})");
  CHECK(sumOf("[1e308, 1e308]").finish().toString() == R"({"$numberDouble":"Infinity"})");
  CHECK(isNaN(view(sumOf("[Infinity, 1, -Infinity]").finish())));
  CHECK(sumOf("[1e308, 1e308]").dividedBy(2) == 1e308);
  CHECK(sumOf(R"([NumberDecimal("1")])").dividedBy(3).toString() ==
        R"({"$numberDecimal":"0.3333333333333333333333333333333333"})");
  CHECK_THROWS_WITH(sumOf(R"(["5"])"), doctest::Contains("number(...)"));
}

TEST_CASE("a sum is the rounded rational sum, however it is split, saved and merged") {
  testing::RandomJson random(2);
  for (int round = 0; round < 500; ++round) {
    mpq_class exact;
    Sum whole = sumOf("[0.0]");
    std::vector<Sum> parts(3, whole);
    for (size_t count = random.below(40); count > 0; --count) {
      const OwnedValue number = OwnedValue::parse(random.number());
      if (number.type() == Type::Decimal) continue;
      exact += toRational(number);
      whole.add(number);
      parts[random.below(3)].add(number);
    }
    Sum merged;
    for (const Sum& part : parts) {
      Sum loaded;
      loaded.load(view(part.save()));
      merged.merge(loaded);
    }
    const double total = whole.finish().asDouble();
    REQUIRE(merged.finish() == total);
    for (const double neighbour : {std::nextafter(total, HUGE_VAL), std::nextafter(total, -HUGE_VAL)}) {
      REQUIRE(mpq_class(abs(exact - total)) <= mpq_class(abs(exact - neighbour)));
    }
  }
}

TEST_CASE("dates") {
  CHECK(parseIsoDate("1970-01-02") == kMillisPerDay);
  CHECK(parseIsoDate("1970-01-01 01:00:00 +0100") == 0);
  CHECK(parseIsoDate("19700101T000001") == 1000);
  for (const char* text : {"01/02/2024", "2024-13-01", "2024-1-1", "2024-01-01T25:00", "2024-01-01T10:00 PST", ""})
    CHECK(!parseIsoDate(text));
  CHECK(formatIsoDate(-1) == "1969-12-31T23:59:59.999Z");
  CHECK(formatIsoDate(0, -90 * 60'000, 5000) == "1969-12-31T22:30:00.000005-01:30");
  CHECK(formatIsoDate(-62'198'755'200'000, 0, 7) == "-001-01-01T00:00:00.000000007Z");
  CHECK(formatIsoDate(INT64_MAX) == "292278994-08-17T07:12:55.807Z");
  CHECK(toCivil(INT64_MAX).year == 292'278'994);
}
