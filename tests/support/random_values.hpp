#pragma once

#include <random>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace mapfold::testing {

/// Seeded JSON text. Values come from small sets, so that they often meet as keys, and lie at the edges of their types.
class RandomJson {
 public:
  explicit RandomJson(uint64_t seed) : engine_(seed) {}

  size_t below(size_t bound) { return engine_() % bound; }
  std::string oneOf(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }

  std::string number() {
    if (below(2) == 0) return concat(static_cast<int>(below(9)) - 3);
    if (below(2) == 0)
      return concat(below(2) == 0 ? "-" : "", below(1000), '.', below(1000), 'e', static_cast<int>(below(60)) - 30);
    return oneOf({"1.0",
                  "-0.0",
                  "0.1",
                  "2.5",
                  "1e16",
                  "-1e16",
                  "5e-324",
                  "1e300",
                  "2147483648",
                  "9007199254740992",
                  "9007199254740993",
                  "9007199254740992.0",
                  "9223372036854775807",
                  "-9223372036854775808",
                  "9223372036854775808",
                  "50000000000000000001",
                  R"({"$numberLong":"1"})",
                  R"({"$numberDecimal":"0.1"})",
                  R"({"$numberDecimal":"2.50"})",
                  R"({"$numberDecimal":"-1E+400"})"});
  }

  std::string text() {
    std::string written = below(8) == 0 ? "a start that is longer than one word, and than sixty-four bytes too, " : "";
    for (size_t count = below(4); count > 0; --count) {
      written += oneOf(
          {"a", "b", "é", "\\u0000", "\\u0001", "\\\"", "\\\\", "}\\n{", "]", "'", "/", "\\ud83d\\ude00", "abcdefgh"});
    }
    return concat('"', written, '"');
  }

  std::string value(int depth = 2) {
    const size_t kind = below(depth > 0 ? 8 : 6);
    if (kind < 2) return number();
    if (kind < 5) return text();
    if (kind == 5) {
      return oneOf({"null", "true", "false", R"({"$date":"2024-02-29T00:00:00Z"})", R"({"$date":-1})",
                    R"({"$minKey":1})", R"({"$maxKey":1})", R"({"$oid":"00ff456789abcdef01234567"})",
                    R"({"$binary":"AAE=","$type":"80"})", R"({"$binary":"/w==","$type":"00"})",
                    R"({"$regex":"a","$options":"i"})", R"({"$timestamp":{"t":4000000000,"i":1}})",
                    R"({"$timestamp":{"t":1,"i":1}})", R"({"$numberDouble":"NaN"})", R"({"$numberDouble":"-Infinity"})",
                    R"({"$numberDecimal":"Infinity"})"});
    }
    std::vector<std::string> members(below(4));
    for (std::string& member : members)
      member = (kind == 6 ? "" : oneOf({R"("a":)", R"("b":)", R"("":)"})) + value(depth - 1);
    return concat(kind == 6 ? '[' : '{', joined(members, ","), kind == 6 ? ']' : '}');
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace mapfold::testing
