// Arguments, then a line end and an array of documents: a batch gives what its documents give one by one, or both give
// an Error. The word splitter's vector code must agree with its rule, written plainly.
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <utility>

#include "../support/selecting.hpp"
#include "fuzz.hpp"
#include "query/eval/words.hpp"
#include "query/language/predicate.hpp"
#include "value/time/times.hpp"

using namespace mapfold;
using namespace mapfold::testing;

namespace {

std::string composed(std::string_view word) {
  UErrorCode status = U_ZERO_ERROR;
  std::string text;
  return icu::Normalizer2::getNFCInstance(status)
      ->normalize(icu::UnicodeString::fromUTF8(std::string(word)), status)
      .toUTF8String(text);
}

void checkWords(std::string_view text) {
  constexpr UChar32 kFirstThai = 0xe00;
  Arena arena;
  std::vector<std::string_view> words;
  splitWords(text, arena, words);
  std::vector<std::string> wanted;
  std::string word;
  std::string apostrophe;
  const std::string ended = concat(text, ' ');
  for (size_t at = 0; at < ended.size();) {
    const size_t start = at;
    UChar32 c = 0;
    U8_NEXT(reinterpret_cast<const uint8_t*>(ended.data()), at, ended.size(), c);
    const bool afterLetter = !word.empty() && apostrophe.empty();
    if (c == '_' || (U_GET_GC_MASK(c) & (U_GC_L_MASK | U_GC_ND_MASK | (afterLetter ? U_GC_M_MASK : 0))) != 0) {
      if (c >= kFirstThai) return;  // a dictionary may decide
      word += std::exchange(apostrophe, "") + ended.substr(start, at - start);
    } else if ((c == '\'' || c == 0x2019) && afterLetter) {
      apostrophe = "'";
    } else {
      if (!word.empty()) wanted.push_back(composed(toLower(word, arena)));
      word = apostrophe = "";
    }
  }
  require(std::ranges::equal(words, wanted), "the words differ");
}

void checkArguments(std::string_view text, std::string_view documentsText, const TimeZone& zone) {
  // More loops can make a product that is valid but endless, and gives no rows.
  constexpr size_t kMostLoops = 4;
  const Syntax call = parseSyntax(concat("f(", text, "\n)"));
  if (RowSelector(call.children, zone).loopCount() > kMostLoops) return;
  const OwnedValue all = OwnedValue::parse(documentsText);
  // Repeated, since some calls take another way for many rows.
  constexpr size_t kRows = 9;
  std::vector<Value> documents;
  for (size_t i = 0; i < kRows && !all.elements().empty(); ++i) documents.push_back(all[i % all.size()]);
  require(selectInBatch(call.children, zone, documents) == selectOneByOne(call.children, zone, documents),
          "a batch differs from its documents");
  for (const Syntax& argument : call.children) {
    Predicate predicate(argument, zone);
    predicate.narrow(HeldBatch(predicate.paths(), documents).batch());
  }
}

}  // namespace

void fuzz(std::string_view input) {
  static const TimeZone kZone("America/Sao_Paulo");
  parseTime(input, kZone);
  if (!isUtf8(input)) input = input.substr(0, input.size() / 2);
  if (isUtf8(input)) checkWords(input);
  const size_t end = std::min(input.find('\n'), input.size());
  try {
    checkArguments(input.substr(0, end), input.substr(end), kZone);
  } catch (const Error& error) {
    require(*error.what() != '\0', "an error has no text");
  } catch (const Enough&) {
  }
}
