#include "query/eval/words.hpp"

#include <unicode/brkiter.h>
#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <unicode/utext.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "base/simd.hpp"

namespace mapfold {
namespace {

constexpr UChar32 kCurlyApostrophe = 0x2019;

void expectSuccess(UErrorCode status, const char* what) {
  if (U_FAILURE(status) != 0) throw Error(std::string("cannot ") + what + ": " + u_errorName(status));
}

std::string_view changeCase(std::string_view text, bool upper, Arena& arena) {
  if (isAscii(text)) {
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
  expectSuccess(status, "change the case of a text");
  return arena.copy(changed);
}

std::string_view toNfc(std::string_view text, Arena& arena) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* nfc = icu::Normalizer2::getNFCInstance(status);
  expectSuccess(status, "normalise a text");
  const icu::StringPiece piece(text.data(), static_cast<int32_t>(text.size()));
  if (nfc->isNormalizedUTF8(piece, status) != 0) return text;
  std::string composed;
  icu::StringByteSink<std::string> sink(&composed);
  nfc->normalizeUTF8(0, piece, sink, nullptr, status);
  expectSuccess(status, "normalise a text");
  return arena.copy(composed);
}

std::string_view withStraightApostrophes(std::string_view word, Arena& arena) {
  constexpr std::string_view kCurly = "\u2019";
  char* const start = arena.allocate(word.size());
  char* end = start;
  while (!word.empty()) {
    const bool curly = word.starts_with(kCurly);
    *end++ = curly ? '\'' : word[0];
    word.remove_prefix(curly ? kCurly.size() : 1);
  }
  return {start, end};
}

/// Of a script that puts no spaces between its words.
bool isUnspaced(UChar32 c) {
  constexpr UChar32 kFirstThai = 0xe00;
  if (c < kFirstThai) return false;
  UErrorCode status = U_ZERO_ERROR;
  const UScriptCode script = uscript_getScript(c, &status);
  return script == USCRIPT_HAN || script == USCRIPT_HIRAGANA || script == USCRIPT_KATAKANA ||
         u_getIntPropertyValue(c, UCHAR_LINE_BREAK) == U_LB_COMPLEX_CONTEXT;
}

void splitByDictionary(std::string_view run, std::vector<std::string_view>& words) {
  UErrorCode status = U_ZERO_ERROR;
  thread_local const std::unique_ptr<icu::BreakIterator> boundaries(
      icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
  expectSuccess(boundaries == nullptr ? U_MISSING_RESOURCE_ERROR : status, "find word boundaries");
  UText text = UTEXT_INITIALIZER;
  boundaries->setText(utext_openUTF8(&text, run.data(), std::ssize(run), &status), status);
  utext_close(&text);
  expectSuccess(status, "find word boundaries");
  for (int32_t start = 0, end = 0; (end = boundaries->next()) != icu::BreakIterator::DONE; start = end) {
    const std::string_view word = run.substr(static_cast<size_t>(start), static_cast<size_t>(end - start));
    if (word != "'") words.push_back(word);
  }
}

/// What a word has that needs more work.
struct Features {
  bool capitals = false;
  bool curly = false;
  bool mayCompose = false;
  bool unspaced = false;
};

void addWord(std::string_view word, Features has, Arena& arena, std::vector<std::string_view>& words) {
  if (word.empty()) return;
  if (has.capitals) word = toLower(word, arena);
  if (has.curly) word = withStraightApostrophes(word, arena);
  if (has.mayCompose) word = toNfc(word, arena);
  if (has.unspaced) return splitByDictionary(word, words);
  words.push_back(word);
}

/// Splits a run that has apostrophes or characters past ASCII. `lowered` is the run with ASCII in lower case.
void splitMixedRun(std::string_view lowered, Arena& arena, std::vector<std::string_view>& words) {
  constexpr UChar32 kFirstMark = 0x300;
  const auto* bytes = reinterpret_cast<const uint8_t*>(lowered.data());
  size_t start = 0;
  size_t end = 0;  // of the word's last letter; equal to `start` between words
  Features has;
  for (size_t at = 0; at < lowered.size();) {
    const size_t first = at;
    const bool afterLetter = end == first && start != end;
    UChar32 c = 0;
    U8_NEXT(bytes, at, lowered.size(), c);
    const uint32_t category = c < 0 || c == '\'' ? 0 : c < 0x80 ? U_GC_LL_MASK : U_GET_GC_MASK(c);
    if ((category & (U_GC_L_MASK | U_GC_ND_MASK | (afterLetter ? U_GC_M_MASK : 0))) != 0) {
      has.capitals = has.capitals || (category & (U_GC_LU_MASK | U_GC_LT_MASK)) != 0;
      has.mayCompose = has.mayCompose || c >= kFirstMark;
      has.unspaced = has.unspaced || isUnspaced(c);
      end = at;
    } else if (afterLetter && (c == '\'' || c == kCurlyApostrophe)) {
      has.curly = has.curly || c == kCurlyApostrophe;
    } else {
      addWord(lowered.substr(start, end - start), std::exchange(has, {}), arena, words);
      start = end = at;
    }
  }
  addWord(lowered.substr(start, end - start), has, arena, words);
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
