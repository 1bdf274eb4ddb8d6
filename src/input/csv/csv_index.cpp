#include "input/csv/csv_index.hpp"

#include <bit>
#include <cstring>

#include "base/instruction_set.hpp"
#include "base/line_ends.hpp"
#include "base/simd.hpp"
#include "base/text.hpp"

namespace mapfold {
namespace {

/// Follows quotes from block to block.
struct Quoting {
  /// The bytes from each opening quote up to its closing one. `stray` gets those that wrongly follow a closing quote.
  [[gnu::always_inline]] uint64_t inside(uint64_t quotes, uint64_t separators, uint64_t& stray) {
    const uint64_t cellStarts = separators << 1 | afterSeparator;
    afterSeparator = separators >> 63;
    if ((quotes | open | afterClosing) == 0) return stray = 0;
    for (;;) {
      uint64_t within = quotes;
      for (int shift = 1; shift < 64; shift *= 2) within ^= within << shift;
      within ^= open;
      const uint64_t closing = quotes & ~within;
      const uint64_t followers = closing << 1 | afterClosing;
      // The first quote that would open in the middle of a cell is text, which changes all after it.
      if (const uint64_t literal = quotes & within & ~(cellStarts | followers); literal != 0) [[unlikely]] {
        quotes ^= literal & (0 - literal);
        continue;
      }
      stray = followers & ~(separators | quotes);
      open = 0 - (within >> 63);
      afterClosing = closing >> 63;
      return within;
    }
  }

  uint64_t open = 0;
  uint64_t afterClosing = 0;
  uint64_t afterSeparator = 1;
};

/// Writes `base` plus the place of each bit, in rounds of 8 so that the branch is predictable.
[[gnu::always_inline]] inline void writePlaces(uint64_t bits, uint32_t base, uint32_t* out) {
  do {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i, bits &= bits - 1) out[i] = base + static_cast<uint32_t>(std::countr_zero(bits));
    out += 8;
  } while (bits != 0);
}

struct QuoteRun {
  size_t start = 0;
  size_t end = 0;
};

/// The last odd run of quotes that does not start a cell: it closes a quoted cell, or is text in a plain one, so what
/// follows it is outside quotes whatever came before. Empty if there is none.
QuoteRun lastSureRun(std::string_view text, char delimiter, bool& anyQuote) {
  while (const auto* quote = static_cast<const char*>(::memrchr(text.data(), '"', text.size()))) {
    anyQuote = true;
    const auto end = static_cast<size_t>(quote - text.data()) + 1;
    const size_t start = text.find_last_not_of('"', end - 1) + 1;
    if (start != 0 && (end - start) % 2 == 1 && text[start - 1] != delimiter && !isLineEnd(text[start - 1]))
      return {start, end};
    text = text.substr(0, start);
  }
  return {};
}

}  // namespace

[[gnu::always_inline]] inline void CsvIndex::scan(std::string_view text, char delimiter) {
  constexpr size_t kRound = 64 * Block::kSize;
  Quoting quoting;
  size_t cells = 0;
  size_t rows = 0;
  strayText_.clear();
  for (size_t base = 0; base == 0 || base < text.size();) {
    // Room for a round in which every byte is a separator.
    if (starts_.size() < cells + 2 * kRound) starts_.resize(cells + cells / 2 + 2 * kRound);
    if (rowEnds_.size() < rows + 2 * kRound) rowEnds_.resize(rows + rows / 2 + 2 * kRound);
    uint32_t* const starts = starts_.data() + 1;
    uint32_t* const rowEnds = rowEnds_.data();
    for (size_t at = base; at < std::min(base + kRound, text.size()); at += Block::kSize) {
      const size_t left = text.size() - at;
      const Block block(text.data() + at, left);
      const uint64_t real = left < Block::kSize ? (uint64_t{1} << left) - 1 : UINT64_MAX;
      uint64_t lineEnds = block.where([](Block::Lane lane) { return (lane == '\n') | (lane == '\r'); });
      uint64_t separators = (block.equal(delimiter) & real) | lineEnds;
      uint64_t stray = 0;
      separators &= ~quoting.inside(block.equal('"'), separators, stray);
      for (stray &= real; stray != 0; stray &= stray - 1)
        strayText_.push_back(static_cast<uint32_t>(at) + std::countr_zero(stray));
      writePlaces(separators, static_cast<uint32_t>(at + 1), starts + cells);
      for (lineEnds &= separators; lineEnds != 0; lineEnds &= lineEnds - 1) {
        rowEnds[rows++] = static_cast<uint32_t>(cells) + std::popcount(separators & (lineEnds ^ (lineEnds - 1)));
      }
      cells += static_cast<size_t>(std::popcount(separators));
    }
    base += kRound;
  }
  starts_[++cells] = static_cast<uint32_t>(text.size() + 1);
  rowEnds_[rows] = static_cast<uint32_t>(cells);
  rows_ = rows + 1;
  endsInQuotes_ = quoting.open != 0;
}

#ifdef __x86_64__
[[gnu::target("avx2,bmi,popcnt")]] void CsvIndex::scanWithAvx2(std::string_view text, char delimiter) {
  scan(text, delimiter);
}
#endif

void CsvIndex::build(std::string_view text, char delimiter) {
#ifdef __x86_64__
  if (text.size() >= 1024 && bestInstructionSet() != InstructionSet::Portable) return scanWithAvx2(text, delimiter);
#endif
  scan(text, delimiter);
}

size_t afterClosingQuote(std::string_view text, size_t open) {
  for (size_t at = open + 1; (at = text.find('"', at)) != kNone; at += 2) {
    if (at + 1 == text.size() || text[at + 1] != '"') return at + 1;
  }
  return kNone;
}

size_t afterLastRow(std::string_view text, char delimiter) {
  for (;;) {
    bool anyQuote = false;
    const QuoteRun sure = lastSureRun(text, delimiter, anyQuote);
    if (!anyQuote) return afterLastLineEnd(text);
    size_t found = 0;
    for (size_t at = sure.end; at < text.size();) {
      const size_t quote = std::min(text.find('"', at), text.size());
      if (const size_t size = afterLastLineEnd(text.substr(at, quote - at))) found = at + size;
      const bool opens = quote == 0 || text[quote - 1] == delimiter || isLineEnd(text[quote - 1]);
      at = opens ? afterClosingQuote(text, quote) : quote + 1;
    }
    if (found != 0 || sure.end == 0) return found;
    text = text.substr(0, sure.start);
  }
}

std::optional<std::string_view> unquote(std::string_view cell, Arena& arena) {
  size_t quote = cell.find('"', 1);
  if (quote == cell.size() - 1) return cell.substr(1, quote - 1);
  char* const out = arena.allocate(cell.size());
  size_t size = 0;
  for (size_t at = 1; quote != kNone; at = quote + 2, quote = cell.find('"', at)) {
    size += cell.copy(out + size, quote + 1 - at, at);
    if (quote == cell.size() - 1) return std::string_view(out, size - 1);
    if (cell[quote + 1] != '"') break;
  }
  return std::nullopt;
}

}  // namespace mapfold
