#include <algorithm>

#include "base/text.hpp"
#include "input/json/indexed_parser.hpp"
#include "query/language/calls.hpp"
#include "value/json/json_reader.hpp"

/// `json(TEXT)`. As with files, the indexed parser reads what it can, and `JsonReader` the rest.
namespace mapfold {
namespace {

struct JsonCall : Call {
  using Call::Call;

  JsonReader reader{{}, arena};
};

Value readOne(JsonCall& call, Value text) {
  if (text.isObject() || text.isArray()) refuseValue("text", text, "it is JSON already, so leave out json(...)");
  JsonReader& reader = call.reader;
  reader.restart(textOf(text));
  try {
    const Value value = reader.readValue();
    if (reader.skipSpace()) reader.fail("expected the end of the text");
    return value;
  } catch (const SyntaxError& error) {
    throw Error(concat("the text is not JSON (", error.explain(text.bytes()),
                       "): put try(...) around it to take such values as null"));
  }
}

/// The text of an object or an array, without white space at its end. Empty for anything else.
std::string_view containerText(Value value) {
  std::string_view text = value.isString() ? value.bytes() : "";
  while (!text.empty() && isJsonSpace(text.back())) text.remove_suffix(1);
  return text.starts_with('{') || text.starts_with('[') ? text : "";
}

/// Indexes the texts as the lines of one. Leaves missing the results that it cannot give.
void readTogether(ValueColumn texts, Batch::Rows rows, Arena& arena, ResultColumn results) {
  // The index pays for itself over several texts, and takes many times their size.
  constexpr size_t kFewestRows = 8;
  constexpr size_t kMostBytes = 1 << 20;
  size_t size = 0;
  for (const size_t row : rows) {
    results[row] = Value();
    size += containerText(texts[row]).size() + 1;
  }
  if (rows.size() < kFewestRows || size > kMostBytes) return;
  char* const lines = arena.allocate(size + 1 + Buffer::kPadding);
  char* end = lines;
  for (const size_t row : rows) {
    end = std::ranges::copy(containerText(texts[row]), end).out;
    *end++ = '\n';
  }
  std::fill_n(end, 1 + Buffer::kPadding, '\0');
  IndexedParser parser(arena);
  if (!parser.index({lines, size})) return;
  size_t start = 0;
  for (const size_t row : rows) {
    const size_t length = containerText(texts[row]).size();
    Value value;
    if (length != 0 && parser.seek(start) && parser.parse(value) && parser.parsedEnd() == start + length) {
      results[row] = value;
    }
    start += length + 1;
  }
}

void readRows(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
  const ValueColumn texts = self.operands[0].column(table, rows);
  readTogether(texts, rows, table.arena, results);
  try {
    JsonCall call(nullptr, table.arena);
    for (const size_t row : rows) {
      if (!results[row].exists()) results[row] = texts[row].isNull() ? nullptr : readOne(call, texts[row]);
    }
  } catch (const Error& error) {
    self.blame(error);
  }
}

}  // namespace

Expression buildJson(CallSite& site) {
  Expression json = plain<readOne>(site);
  json.batchForm = readRows;
  return json;
}

}  // namespace mapfold
