// Writes one seeded benchmark collection to standard output.
// Usage: generate SHAPE DOCUMENTS
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace {

std::mt19937_64 rng;

uint64_t below(uint64_t bound) { return rng() % bound; }

// Log-uniform rank: close to Zipf's law with exponent 1.
uint64_t skewed(uint64_t bound) {
  const double unit = static_cast<double>(rng() >> 11) / 0x1p53;
  return static_cast<uint64_t>(std::pow(static_cast<double>(bound), unit)) - 1;
}

std::string token(uint64_t seed, size_t length, uint64_t alphabet = 32) {
  std::string text;
  for (size_t i = 0; i < length; ++i) {
    seed = (seed ^ (seed >> 29)) * 0xbf58476d1ce4e5b9 + 0x9e3779b97f4a7c15;
    text += "abcdefghijklmnopqrstuvwxyz234567"[(seed >> 33) % alphabet];
  }
  return text;
}

// JSON string contents: words with capitals, punctuation, escapes and a few accents.
std::string prose(uint64_t words) {
  static const std::vector<std::string> vocabulary = [] {
    std::vector<std::string> all;
    for (uint64_t rank = 0; rank < 200000; ++rank) {
      all.push_back(token(rank, 2 + static_cast<size_t>(std::log(rank + 1.0) / 2) + rank % 3, 26));
      if (rank % 97 == 96) all.back() += "é";
    }
    return all;
  }();
  static const char* const gaps[] = {", ", ". ", "\\n", " (", ") ", " \\\"", "\\\" "};
  std::string text;
  for (uint64_t i = 0; i < words; ++i) {
    std::string word = vocabulary[skewed(vocabulary.size())];
    if (below(10) == 0) word[0] = static_cast<char>(word[0] - 'a' + 'A');
    text += word;
    if (i + 1 < words) text += below(6) == 0 ? gaps[below(7)] : " ";
  }
  return text;
}

// Small flat documents, one a line.
void marks(uint64_t count) {
  for (uint64_t id = 0; id < count; ++id) {
    const std::string student = token(below(count / 2 + 1), 12);
    const char section = static_cast<char>('A' + below(26));
    std::printf(R"({"id":%)" PRIu64 R"(,"student":"%s","sec":"%c","marks":%)" PRIu64 "}\n", id, student.c_str(),
                section, below(75 + static_cast<uint64_t>(section - 'A')));
  }
}

// Nested documents of varying shape, one a line, like a social network's event stream.
void events(uint64_t count) {
  static const char* const kinds[] = {"feed.like",   "graph.follow",  "feed.post", "feed.repost",
                                      "graph.block", "actor.profile", "graph.list"};
  uint64_t time = 1732206349000000;
  for (uint64_t i = 0; i < count; ++i) {
    time += below(40000);
    const std::string user = token(skewed(count), 24);
    std::printf(R"({"did":"did:plc:%s","time_us":%)" PRIu64, user.c_str(), time);
    if (below(100) == 0) {
      std::printf(R"(,"kind":"identity","identity":{"seq":%)" PRIu64 "}}\n", i);
      continue;
    }
    const uint64_t kind = skewed(8);
    const char* operation = below(20) == 0 ? "delete" : "create";
    const std::string rev = token(rng(), 13);
    const std::string cid = token(rng(), 59);
    std::printf(R"(,"kind":"commit","commit":{"rev":"%s","operation":"%s","collection":"app.%s",)"
                R"("rkey":"%s","record":{"type":"app.%s","createdAt":"2024-11-21T16:25:49.167Z",)",
                rev.c_str(), operation, kinds[kind], rev.c_str(), kinds[kind]);
    if (kind == 2) {
      std::printf(R"("langs":["en"],"text":"%s")", prose(5 + below(40)).c_str());
    } else {
      std::printf(R"("subject":{"cid":"%s","uri":"at://did:plc:%s/app.feed.post/%s"})", cid.c_str(),
                  token(rng(), 24).c_str(), rev.c_str());
    }
    std::printf(R"(},"cid":"%s"}})"
                "\n",
                cid.c_str());
  }
}

// One indented array, like the reply of an issue tracker's API.
void issues(uint64_t count) {
  std::puts("[");
  for (uint64_t number = 1; number <= count; ++number) {
    const std::string title = prose(3 + below(8));
    const std::string login = token(skewed(50000), 9);
    const std::string label = token(skewed(40), 6);
    const char* state = below(4) == 0 ? "open" : "closed";
    const std::string body = below(25) == 0 ? "null" : '"' + prose(10 + below(200)) + '"';
    std::printf("  {\n    \"url\": \"https://example.org/repos/plots/issues/%" PRIu64
                "\",\n"
                "    \"number\": %" PRIu64
                ",\n    \"title\": \"%s\",\n"
                "    \"user\": {\n      \"login\": \"%s\",\n      \"site_admin\": false\n    },\n"
                "    \"labels\": [\n      {\n        \"name\": \"%s\"\n      }\n    ],\n"
                "    \"state\": \"%s\",\n    \"body\": %s\n  }%s\n",
                number, number, title.c_str(), login.c_str(), label.c_str(), state, body.c_str(),
                number < count ? "," : "");
  }
  std::puts("]");
}

// The other shapes have a key `k` and a number `v` among what `rest` gives.
template <class Rest>
void keyed(uint64_t count, const Rest& rest) {
  for (uint64_t i = 0; i < count; ++i) {
    std::vector<std::string> fields = {R"("k":")" + token(below(1000), 8) + '"',
                                       R"("v":)" + std::to_string(below(100000))};
    rest(fields);
    std::string line = "{";
    for (const std::string& field : fields) line += field + ',';
    line.back() = '}';
    std::puts(line.c_str());
  }
}

void addFields(std::vector<std::string>& fields, int count) {
  for (int i = 0; i < count; ++i) {
    const std::string value = i % 3 == 0   ? '"' + token(rng(), 6) + '"'
                              : i % 3 == 1 ? std::to_string(below(5000))
                                           : "true";
    fields.insert(fields.begin(), "\"field_" + std::to_string(i) + "\":" + value);
  }
}

void wide(uint64_t count) {
  keyed(count, [](auto& fields) { addFields(fields, 100); });
}

void shuffled(uint64_t count) {
  keyed(count, [](auto& fields) {
    addFields(fields, 10);
    for (size_t i = fields.size(); i > 1; --i) std::swap(fields[i - 1], fields[below(i)]);
  });
}

void deep(uint64_t count) {
  keyed(count, [](auto& fields) {
    std::string value = "1";
    for (int level = 0; level < 20; ++level) value.insert(0, R"({"n":1,"in":[)").append("]}");
    fields.push_back("\"deep\":" + value);
  });
}

void escapes(uint64_t count) {
  keyed(count, [](auto& fields) {
    std::string text = R"("text":")";
    for (int i = 0; i < 20; ++i) text += token(rng(), 1 + below(8)) + (i % 2 == 0 ? "\\u00e9" : "\\n\\\"");
    fields.push_back(text + '"');
  });
}

void floats(uint64_t count) {
  keyed(count, [](auto& fields) {
    std::string numbers = "\"xs\":[";
    for (int i = 0; i < 10; ++i)
      numbers +=
          std::to_string(below(200)) + '.' + std::to_string(below(i % 2 == 0 ? 1000 : 1'000'000'000'000'000)) + ',';
    numbers.back() = ']';
    fields.push_back(numbers);
  });
}

void extended(uint64_t count) {
  keyed(count, [](auto& fields) {
    fields.push_back(R"("_id":{"$oid":"65a0f)" + std::to_string(1'000'000'000'000'000'000 + below(uint64_t{1} << 60)) +
                     "\"}");
    fields.push_back(R"("at":{"$date":"2024-03-1)" + std::to_string(below(10)) + R"(T10:20:30.456Z"})");
    fields.push_back(R"("n":{"$numberLong":")" + std::to_string(below(1'000'000'000)) + "\"}");
  });
}

// One array on one line.
void array(uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) {
    std::printf(R"(%c{"id":%)" PRIu64 R"(,"k":"%s","v":%)" PRIu64 R"(,"note":"%s"})", i == 0 ? '[' : ',', i,
                token(i * 7 % 1000, 8).c_str(), below(100000), token(i, 12).c_str());
  }
  std::puts("]");
}

// Every key differs.
void distinct(uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) std::printf(R"({"k":"%s%)" PRIu64 "\",\"v\":1}\n", token(i, 5).c_str(), i);
}

void hot(uint64_t count) {
  for (uint64_t i = 0; i < count; ++i)
    std::printf(R"({"k":"%s","v":1})"
                "\n",
                token(below(2) == 0 ? 0 : below(count), 12).c_str());
}

void lengthy(uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) {
    std::printf(R"({"k":"https://shop.example/catalogue/of/all/the/things/that/are/on/sale/today/%s","v":1})"
                "\n",
                token(below(count), 30).c_str());
  }
}

void sorted(uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) std::printf(R"({"k":"%010)" PRIu64 "\",\"v\":1}\n", i / 2);
}

// A service's log, over some months: a time as text, a message, and JSON inside a string.
void logs(uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) {
    const auto seconds = static_cast<time_t>(1'704'067'200 + 7 * i + below(7));
    char time[32];
    std::strftime(time, sizeof time, "%Y-%m-%dT%H:%M:%SZ", std::gmtime(&seconds));
    std::printf(R"({"ts":"%s","message":"denied for %s from 192.0.2.%)" PRIu64
                R"( port 22","log":"{\"status\":%)" PRIu64 R"(,\"path\":\"/%s\"}"})"
                "\n",
                time, token(below(5000), 6).c_str(), below(250), 200 + 100 * below(4), token(i, 9).c_str());
  }
}

// The marks as a table.
void table(uint64_t count) {
  std::puts("id,student,sec,marks,note");
  for (uint64_t id = 0; id < count; ++id) {
    std::printf("%" PRIu64 ",s%s,%c,%" PRIu64 ",%s\n", id, token(below(count), 11).c_str(),
                static_cast<char>('A' + below(26)), below(100), below(10) == 0 ? "\"late, excused\"" : "on time");
  }
}

// Orders with a few items each, and as many customers.
void orders(uint64_t count) {
  for (uint64_t id = 0; id < count; ++id) {
    std::string items;
    for (uint64_t n = 1 + below(5); n > 0; --n) {
      items +=
          R"({"sku":")" + token(below(2000), 8) + R"(","qty":)" + std::to_string(1 + below(9)) + (n > 1 ? "}," : "}");
    }
    std::printf(R"({"_id":%)" PRIu64 R"(,"customer":%)" PRIu64 R"(,"items":[%s]})"
                "\n",
                id, below(count), items.c_str());
  }
}

void customers(uint64_t count) {
  for (uint64_t id = 0; id < count; ++id) {
    std::printf(R"({"_id":%)" PRIu64 R"(,"name":"%s","city":"%s"})"
                "\n",
                id, token(id, 10).c_str(), token(below(500), 7).c_str());
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(uint64_t)> shapes = {
      {"marks", marks},       {"events", events}, {"issues", issues},       {"wide", wide},
      {"shuffled", shuffled}, {"deep", deep},     {"escapes", escapes},     {"floats", floats},
      {"extended", extended}, {"array", array},   {"distinct", distinct},   {"logs", logs},
      {"table", table},       {"orders", orders}, {"customers", customers}, {"hot", hot},
      {"lengthy", lengthy},   {"sorted", sorted}};
  if (argc != 3 || !shapes.contains(argv[1])) {
    std::fputs("usage: generate SHAPE DOCUMENTS\n", stderr);
    return 2;
  }
  rng.seed(1);
  shapes.at(argv[1])(std::strtoull(argv[2], nullptr, 10));
}
