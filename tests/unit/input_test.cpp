#include <doctest/doctest.h>

#include "support/random_values.hpp"
#include "support/reading.hpp"
#include "value/bson.hpp"

using namespace mapfold;
using testing::Reading;

namespace {

/// Reads in every way that must make no difference.
Reading readEveryWay(std::string_view content, const ReadOptions& options = {}) {
  Reading whole = testing::readAll(content, options, 1 << 20);
  for (const size_t chunkBytes : {1, 7, 64, 1000}) {
    if (content.size() / chunkBytes > 1500) continue;
    CAPTURE(content);
    CAPTURE(chunkBytes);
    REQUIRE(testing::readAll(content, options, chunkBytes, chunkBytes == 1 ? 1 : 3).summary() == whole.summary());
  }
  return whole;
}

std::string documentsOf(std::string_view content, const ReadOptions& options = {}) {
  const Reading reading = readEveryWay(content, options);
  return reading.error.empty() ? joined(reading.documents, " | ") : reading.error;
}

std::vector<std::string> withoutLines(const Reading& reading) {
  REQUIRE(reading.error == "");
  std::vector<std::string> documents;
  for (const std::string& document : reading.documents) documents.push_back(document.substr(document.find(' ') + 1));
  return documents;
}

/// Breaks the line after each bracket and comma.
std::string indented(std::string_view json, std::string_view lineEnd) {
  std::string text;
  bool inString = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (!inString && (c == '}' || c == ']')) text += lineEnd;
    text += c;
    if (c == '\\') text += json[++at];
    if (c == '"') inString = !inString;
    if (!inString && (c == '{' || c == '[' || c == ',')) text += concat(lineEnd, "  ");
  }
  return text;
}

std::vector<std::string> randomDocuments(testing::RandomJson& random) {
  std::vector<std::string> documents(1 + random.below(12));
  for (std::string& document : documents) document = concat("{\"k\":", random.value(), ",\"v\":", random.value(), '}');
  return documents;
}

}  // namespace

TEST_CASE("every layout gives the same documents") {
  testing::RandomJson random(3);
  for (int round = 0; round < 25; ++round) {
    const std::vector<std::string> documents = randomDocuments(random);
    std::vector<std::string> wanted = documents;
    for (std::string& document : wanted) document = OwnedValue::parse(document).toString();
    const std::string lineEnd = random.oneOf({"\n", "\r\n", "\r"});
    const std::string list = concat('[', joined(documents, ","), ']');
    for (const std::string& content :
         {joined(documents, lineEnd),
          concat(kUtf8Mark, lineEnd, joined(documents, concat(" ", lineEnd, lineEnd)), lineEnd), joined(documents, ""),
          indented(joined(documents, lineEnd), lineEnd), list, indented(list, lineEnd),
          concat('[', joined(documents, "][]["), ']'),
          concat("[ // it's a list", lineEnd, joined(documents, ", /* \" */"), ",]")}) {
      REQUIRE(withoutLines(readEveryWay(content)) == wanted);
    }
    const std::string wrapped =
        concat("{\"rows\":", list, ",\"data\":{\"n\":", random.value(), ",\"rows\":", list, "},\"more\":", list, '}');
    for (const std::string& content :
         {wrapped, indented(wrapped, lineEnd), concat('[', wrapped, R"(,{"data":{"rows":null}}])")}) {
      REQUIRE(withoutLines(readEveryWay(content, {.records = "data.rows"})) == wanted);
    }
    Buffer dump;
    for (const std::string& document : documents) appendBson(dump, view(OwnedValue::parse(document)));
    REQUIRE(withoutLines(readEveryWay(dump.view(), {.format = InputFormat::Bson})) == wanted);
  }
}

TEST_CASE("cut lines are found, and skipping loses only them") {
  testing::RandomJson random(4);
  for (int round = 0; round < 150; ++round) {
    std::vector<std::string> lines = randomDocuments(random);
    std::vector<std::string> wanted;
    std::vector<size_t> bad;
    for (size_t i = 0; i < lines.size(); ++i) {
      if (random.below(3) != 0) {
        wanted.push_back(concat(i + 1, ' ', OwnedValue::parse(lines[i]).toString()));
        continue;
      }
      lines[i].resize(1 + random.below(lines[i].size() - 1));
      bad.push_back(i + 1);
    }
    const std::string content = joined(lines, "\n") + "\n";
    CAPTURE(content);
    const Reading skipping = readEveryWay(content, {.skipBad = true});
    REQUIRE(skipping.error == "");
    REQUIRE(skipping.documents == wanted);
    REQUIRE(skipping.skipped.count == bad.size());
    if (!bad.empty()) REQUIRE(readEveryWay(content).error.starts_with(concat("in:", bad[0], ": ")));
  }
}

TEST_CASE("an empty name repeats in the document after one that the fast reader gave up") {
  CHECK(documentsOf("{a:1}\n{\"\":1,\"\":2}\n") == R"(1 {"a":1} | 2 {"":2})");
  CHECK(documentsOf("{\"a\":01}\n{\"\":1,\"\":2}\n", {.skipBad = true}) == R"(2 {"":2})");
}

TEST_CASE("arrays are lists or documents by their first element") {
  CHECK(documentsOf("[1,{\"a\":1}]\n[]\n[[1],[2]]\n[{\"a\":1},2]") ==
        R"(1 [1,{"a":1}] | 3 [1] | 3 [2] | 4 {"a":1} | 4 2)");
  CHECK(documentsOf("1\n\"x\"\r\nnull\r25") == R"(1 1 | 2 "x" | 3 null | 4 25)");
  CHECK(documentsOf(" \n\n").empty());
}

TEST_CASE("a document that is commented out is no boundary") {
  CHECK(documentsOf("[\n// {\"a\":1}\n{\"a\":\"http://b\"}\n]") == R"(3 {"a":"http://b"})");
}

TEST_CASE("a fault is named with its line and the text around it") {
  const auto says = [](std::string_view content, const char* text, const ReadOptions& options = {}) {
    const std::string error = readEveryWay(content, options).error;
    CAPTURE(error);
    CHECK(error.find(text) != std::string::npos);
  };
  says("{\"a\":1}\n{\"a\":[1 2]}\n", "in:2: expected ',' or ']': {\"a\":[1 <HERE>2]}");
  says("{\n \"a\": 1,\n \"b\": oops\n}\n", "in:3: expected a value");
  says("[{\"a\":1},\n{\"a\":2}\n{\"a\":3}]", "in:2: the array is cut short or lacks a comma");
  says("[{\"a\":1},\n{\"a\":2},\n", "in:2: expected a value");
  says("{\"a\":1},\n{\"a\":2}\n", "in:1: a comma after a document");
  says("{\"a\":1}\n{\"a\":\"\x1b[2J\"}\n", "\\u001b[2J");
  says("{\"a\":1}\n{\"a\":{\"$oid\":\"x\"}}\n", "in:2: the text \"x\" is not an ObjectId");
  says("{'a': True}\n", "Python");
  says("name;marks\nx;1\n", "CSV");
  says(std::string_view("{\0\"\0a\0", 6), "utf-16le");
  says("{\"a\":1}\n/*\n{\"a\":2}\n{\"a\":3}\n*/\n", "in:2: a /* comment");
  says("{\"rows\":[]}\n{\"error\":1}\n", "in:2: the object that ends here has no field rows", {.records = "rows"});
  says(R"({"rows":[],"rows":[]})", "repeated", {.records = "rows"});
  says(R"({"other":[{"a":1 2}],"rows":[]})", "expected ',' or '}'", {.records = "rows"});
  says("{\n \"a\": [\n  {\"b\": oops},\n  {\"b\": 1}\n ]\n}\n", "cannot tell where", {.skipBad = true});
  says("{\"a\":[\n{\"b\":1},\n{\"b\":oops},\n{\"b\":3}\n]}\n", "cannot tell where", {.skipBad = true});
  says("[{\"a\":oops},\n{\"a\":2}]\n", "cannot tell where", {.skipBad = true});
}

TEST_CASE("a bad line gives no part of itself") {
  const Reading reading = readEveryWay(
      "{\"a\":1}\n\"v\":2}\n{\"b\":1},\"v\":2}\n2024-01-01 started\n  at main\n}\n{\"a\":\"\xff\"}\n{\"a\":2}\n",
      {.skipBad = true});
  CHECK(joined(reading.documents, " | ") == R"(1 {"a":1} | 8 {"a":2})");
  CHECK(reading.skipped.count == 6);
  CHECK(reading.skipped.first.size() == Skipped::kShown);
}

TEST_CASE("a line of several documents is kept or skipped whole") {
  testing::RandomJson random(5);
  for (int round = 0; round < 60; ++round) {
    std::string content;
    std::vector<std::string> wanted;
    uint64_t bad = 0;
    for (int line = 1; line <= 6; ++line) {
      const bool isBad = random.below(3) == 0;
      for (size_t count = 1 + random.below(3); count != 0; --count) {
        content += concat("{\"a\":", count, '}', random.oneOf({"", " "}));
        if (!isBad) wanted.push_back(concat(line, " {\"a\":", count, '}'));
      }
      if (isBad) content += random.oneOf({"{c]", "[{,}", "{\"b\":", "[{\"b\":1}]x", "{\"b\":\"x"});
      bad += isBad ? 1 : 0;
      content += '\n';
    }
    const Reading reading = readEveryWay(content, {.skipBad = true});
    CAPTURE(content);
    REQUIRE(reading.error == "");
    REQUIRE(reading.documents == wanted);
    REQUIRE(reading.skipped.count == bad);
  }
}

TEST_CASE("a fault stops the job once part of its line has been given") {
  for (const char* content : {"[{\"a\":1}]{c]\n{}\n", "{\n \"a\":1\n}{c]\n{}\n"}) {
    CHECK(readEveryWay(content, {.skipBad = true}).error.find("cannot tell where") != std::string::npos);
  }
  std::string line;
  for (int i = 0; i < 1500; ++i) line += concat("{\"a\":\"", std::string(1000, 'x'), "\"}");
  for (const size_t chunkBytes : {1 << 12, 1 << 22}) {
    CHECK(testing::readAll(line, {.skipBad = true}, chunkBytes).documents.size() == 1500);
    CHECK(testing::readAll(line + "{c]\n{}\n", {.skipBad = true}, chunkBytes).error.find("cannot tell") != kNone);
  }
}

TEST_CASE("nesting of 500 is read, and 501 is not") {
  const auto nested = [](size_t depth) {
    return concat("{\"a\":", std::string(depth - 1, '['), std::string(depth - 1, ']'), '}');
  };
  CHECK(testing::readAll(nested(500), {}, 1 << 16).documents.size() == 1);
  CHECK(testing::readAll(concat('[', nested(500), ']'), {}, 100).documents.size() == 1);
  CHECK(testing::readAll(nested(501), {}, 1 << 16).error.find("limit of 500") != std::string::npos);
}

TEST_CASE("the last of a repeated name wins in objects of any width") {
  for (const int width : {2, 7, 40, 1500}) {
    std::string content = "{";
    for (int i = 0; i < width; ++i) content += concat("\"field number ", i, "\":0,");
    const std::string document =
        testing::readAll(content + "\"field number 1\":7}", {}, 1 << 16).documents.at(0).substr(2);
    CHECK(document.starts_with(R"({"field number 0":0,"field number 1":7)"));
    CHECK(std::count(document.begin(), document.end(), ':') == width);
  }
}

TEST_CASE("documents larger than a chunk's headroom") {
  const std::string large = concat("{\"a\":\"", std::string(300'000, 'x'), "\"}");
  for (const std::string& content :
       {concat(large, "\n{}\n", large, '\n'), concat('[', large, ",\n{},\n", large, ']')}) {
    const Reading reading = testing::readAll(content, {}, 4096, 2);
    CHECK((reading.documents == std::vector<std::string>{"1 " + large, "2 {}", "3 " + large}));
  }
}

TEST_CASE("text lines") {
  const ReadOptions text{.format = InputFormat::Text};
  CHECK(documentsOf("a\r\n\rb\n\"c", text) == R"(1 {"line":"a"} | 2 {"line":""} | 3 {"line":"b"} | 4 {"line":"\"c"})");
  CHECK(documentsOf("a\ncaf\xe9\n", text).starts_with("in:2: the text is not UTF-8"));
  CHECK(documentsOf("a\ncaf\xe9\n", {.format = InputFormat::Text, .encoding = "latin1"}) ==
        R"(1 {"line":"a"} | 2 {"line":"café"})");
}

TEST_CASE("records that are keyed by id") {
  const ReadOptions keyed{.records = "o.*"};
  CHECK(documentsOf(R"({"n":1,"o":{"a":{"k":1},"\u0062":{"_id":7},"c":[2],"d":{}}})"
                    "\n{\"o\":null}",
                    keyed) == R"(1 {"_id":"a","k":1} | 1 {"_id":7} | 1 {"_id":"c","value":[2]} | 1 {"_id":"d"})");
  CHECK(documentsOf("{\n\"a\": {},\nb: {\"k\": 1}\n}\n", {.records = "*"}) == R"(2 {"_id":"a"} | 3 {"_id":"b","k":1})");
  CHECK(documentsOf(R"({"*":[{"k":1}]})", {.records = "`*`"}) == R"(1 {"k":1})");
  CHECK(documentsOf(R"({"o":{"a":{}}})", {.records = "o"}).find("o.*") != std::string::npos);
  CHECK(documentsOf(R"({"o":[]})", keyed).find("for an array") != std::string::npos);
  CHECK(documentsOf(R"({"o":{"a":{} "b":{}}})", keyed).find("lacks a comma") != std::string::npos);
  CHECK(documentsOf("{}", {.records = "a.*.b"}).find("last step") != std::string::npos);
}

TEST_CASE("a guess at an array's elements is not fooled by inner arrays or by strings") {
  testing::RandomJson random(9);
  for (int round = 0; round < 30; ++round) {
    std::vector<std::string> documents(40);
    for (std::string& document : documents) {
      document =
          random.oneOf({R"({"a":[{"b":1},{"b":2},{"b":{"c":3}},{"b":4},{"b":5},{"b":6},{"b":7},{"b":8},{"b":9}]})",
                        R"({"a":"},{","b":"},{ ",",":{"}":"]"}})", R"({"a":1})", R"({"a":"{\"b\":1},{\"b\":2}"})"});
    }
    REQUIRE(withoutLines(readEveryWay(concat('[', joined(documents, ","), ']'))) == documents);
  }
}

TEST_CASE("CSV is cut only between rows") {
  testing::RandomJson random(8);
  for (int round = 0; round < 200; ++round) {
    std::string content = "a,b\r\n";
    for (size_t rows = random.below(20); rows-- > 0;) {
      for (const char* end : {",", round % 2 == 0 ? "\n" : "\r\n"}) {
        content += random.oneOf({"", "1", "x\"", "x\"\"y", "\"\"", "\"\"\"\"", "\",\"", "\"\n\"", "\"x\"",
                                 "\"\"\"\r\n\"\"\"", "\"a,\"\"b\"\"\n,\""});
        content += end;
      }
    }
    REQUIRE(readEveryWay(content, {.format = InputFormat::Csv}).error == "");
  }
}

TEST_CASE("what a decoder or a wrapper must not lose") {
  CHECK(documentsOf("xin chao", {.format = InputFormat::Text, .encoding = "windows-1258"}) ==
        R"(1 {"line":"xin chao"})");
  CHECK(documentsOf("{\"a\":\"\\n~\x95\x5c\"}", {.encoding = "shift_jis"}) == R"(1 {"a":"\n~表"})");
  CHECK(documentsOf("{\"a\":+Infinity}") == documentsOf("{\"a\":Infinity}"));
  for (const char* wrapper :
       {R"({"$oid":42})", R"({"$date":null})", R"({"$numberLong":[]})", R"({"$timestamp":5})",
        R"({"$binary":{"base64":"AA=="}})", R"({"$regularExpression":"a"})", R"({"$minKey":0})"}) {
    CHECK(documentsOf(concat("{\"a\":1}\n{\"a\":", wrapper, "}\n")).starts_with("in:2: "));
  }
}
