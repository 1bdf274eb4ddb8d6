#include "query/words.hpp"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/simd.hpp"

namespace mapfold {
namespace {

constexpr UChar32 kCurlyApostrophe = 0x2019;

bool isAscii(char c) { return static_cast<uint8_t>(c) < 0x80; }

std::string_view changeCase(std::string_view text, bool upper, Arena& arena) {
  if (std::ranges::all_of(text, isAscii)) {
    const char first = upper ? 'a' : 'A';
    char* changed = arena.allocate(text.size());
    std::ranges::transform(text, changed,
                           [first](char c) { return c >= first && c < first + 26 ? static_cast<char>(c ^ 0x20) : c; });
    return {changed, text.size()};
  }
  std::string changed;
  icu::StringByteSink<std::string> sink(&changed);
  UErrorCode status = U_ZERO_ERROR;
  const icu::StringPiece piece(text.data(), static_cast<int32_t>(text.size()));
  if (upper) {
    icu::CaseMap::utf8ToUpper("", 0, piece, sink, nullptr, status);
  } else {
    icu::CaseMap::utf8ToLower("", 0, piece, sink, nullptr, status);
  }
  if (U_FAILURE(status) != 0) throw Error(std::string("cannot change the case of a text: ") + u_errorName(status));
  return arena.copy(changed);
}

/// Splits a run that has apostrophes or characters past ASCII. `lowered` is the run with ASCII in lower case.
void splitMixedRun(std::string_view lowered, Arena& arena, std::vector<std::string_view>& words) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(lowered.data());
  size_t start = 0;
  size_t end = 0;  // of the word's last letter; equal to `start` between words
  bool capitals = false;
  const auto finishWord = [&] {
    const std::string_view word = lowered.substr(start, end - start);
    if (!word.empty()) words.push_back(capitals ? toLower(word, arena) : word);
    capitals = false;
  };
  for (size_t at = 0; at < lowered.size();) {
    const size_t first = at;
    UChar32 c = 0;
    U8_NEXT(bytes, at, lowered.size(), c);
    const uint32_t category = c < 0 || c == '\'' ? 0 : c < 0x80 ? U_GC_LL_MASK : U_GET_GC_MASK(c);
    if ((category & (U_GC_L_MASK | U_GC_M_MASK | U_GC_ND_MASK)) != 0) {
      capitals = capitals || (category & (U_GC_LU_MASK | U_GC_LT_MASK)) != 0;
      end = at;
    } else if ((c != '\'' && c != kCurlyApostrophe) || end != first || start == end) {
      finishWord();
      start = end = at;
    }
  }
  finishWord();
}

}  // namespace

std::string_view toLower(std::string_view text, Arena& arena) { return changeCase(text, false, arena); }
std::string_view toUpper(std::string_view text, Arena& arena) { return changeCase(text, true, arena); }

void splitWords(std::string_view text, Arena& arena, std::vector<std::string_view>& words) {
  using Lane = Block::Lane;
  char* lowered = arena.allocate(text.size() + Block::kSize);
  size_t start = 0;
  bool inRun = false;
  bool mixed = false;
  // One block more if the text fills the last one, so that a space ends the last run.
  for (size_t base = 0; base <= text.size() && !text.empty(); base += Block::kSize) {
    const Block block(text.data() + base, text.size() - base);
    block.store(lowered + base, [](Lane lane) { return lane | (reinterpret_cast<Lane>(lane - 'A' < 26) & 0x20); });
    uint64_t special = block.where([](Lane lane) { return (lane >= 0x80) | (lane == '\''); });
    const uint64_t runs =
        special | block.where([](Lane lane) { return ((lane | 0x20) - 'a' < 26) | (lane - '0' < 10) | (lane == '_'); });
    const uint64_t shifted = runs << 1 | (inRun ? 1 : 0);
    uint64_t starts = runs & ~shifted;
    for (uint64_t ends = ~runs & shifted; ends != 0; ends &= ends - 1) {
      if (!std::exchange(inRun, false)) {
        start = base + static_cast<size_t>(std::countr_zero(starts));
        starts &= starts - 1;
      }
      const std::string_view run(lowered + start, base + static_cast<size_t>(std::countr_zero(ends)) - start);
      const uint64_t throughEnd = ends ^ (ends - 1);
      if (mixed || (special & throughEnd) != 0) [[unlikely]] {
        splitMixedRun(run, arena, words);
        special &= ~throughEnd;
        mixed = false;
      } else {
        words.push_back(run);
      }
    }
    if (starts != 0) {
      start = base + static_cast<size_t>(std::countr_zero(starts));
      inRun = true;
    }
    mixed = mixed || special != 0;
  }
}

}  // namespace mapfold
