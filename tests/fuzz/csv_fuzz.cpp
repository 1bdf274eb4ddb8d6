// The vector scan of CSV agrees with a reader of single bytes, and a file gives the same however it is cut.
#include "fuzz.hpp"
#include "input/csv/csv_index.hpp"
#include "support/reading.hpp"

using namespace mapfold;

namespace {

void checkIndex(std::string_view text, char delimiter) {
  std::vector<uint32_t> starts = {0};
  std::vector<uint32_t> rowEnds;
  std::vector<uint32_t> strays;
  enum class State { Start, Plain, Quoted, Closed } state = State::Start;
  size_t lastRow = 0;
  for (uint32_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (state == State::Quoted) {
      if (c == '"') state = State::Closed;
    } else if (c == delimiter || isLineEnd(c)) {
      if (c != delimiter) rowEnds.push_back(static_cast<uint32_t>(starts.size()));
      if (c != delimiter) lastRow = at + 1;
      starts.push_back(at + 1);
      state = State::Start;
    } else {
      if (state == State::Closed && c != '"') strays.push_back(at);
      state = c == '"' && state != State::Plain ? State::Quoted : State::Plain;
    }
  }
  rowEnds.push_back(static_cast<uint32_t>(starts.size()));
  starts.push_back(static_cast<uint32_t>(text.size() + 1));

  static CsvIndex index;
  index.build(text, delimiter);
  require(std::ranges::equal(index.rowEnds(), rowEnds), "the rows differ");
  require(std::equal(starts.begin(), starts.end(), index.starts()), "the cells differ");
  require(std::ranges::equal(index.strayText(), strays), "the text after quotes differs");
  require(index.endsInQuotes() == (state == State::Quoted), "the last quote differs");
  require(afterLastRow(text, delimiter) == lastRow, "the cut differs");
}

std::string outcome(const testing::Reading& reading) {
  return reading.error.empty() ? reading.summary() : reading.error.substr(0, reading.error.find(": "));
}

}  // namespace

/// The first byte is the separator. It also says whether to name it, and to skip bad rows.
void fuzz(std::string_view input) {
  if (input.empty()) return;
  const char mode = input[0];
  input.remove_prefix(1);
  const bool named = mode == ' ' || mode == '.' || mode == '|';
  const char delimiter = named || mode == ';' || mode == '\t' ? mode : ',';
  checkIndex(input, delimiter);
  std::string repeated(input);
  while (!input.empty() && repeated.size() < 1024) repeated += input;  // so long a text takes the widest vectors
  checkIndex(repeated, delimiter);

  // A decoder's own fault comes before or after a bad row, depending on how far it had read.
  if (!input.empty() && std::string_view("\x1f\x28\x04\xfd\xff\xfe\0", 7).find(input[0]) != std::string_view::npos)
    return;
  const ReadOptions options{.format = InputFormat::Csv,
                            .skipBad = mode == 's' || mode == ';',
                            .delimiter = named ? std::string(1, mode) : ""};
  const std::string whole = outcome(testing::readAll(input, options, 1 << 16));
  for (const size_t chunkBytes : {size_t{1} + input.size() / 16, size_t{5} + input.size() / 3}) {
    const std::string cut = outcome(testing::readAll(input, options, chunkBytes));
    require(cut == whole, concat("whole: ", whole, " | in chunks of ", chunkBytes, ": ", cut));
  }
}
