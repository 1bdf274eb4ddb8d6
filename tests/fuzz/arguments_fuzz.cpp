// A functor's text, then a line end and a document: any of them gives emits or an Error. The word splitter's vector
// code must agree with its rule, written plainly.
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include "fuzz.hpp"
#include "mapfold/registry.hpp"
#include "query/words.hpp"

using namespace mapfold;

namespace {

/// Thrown to end a cross product that is valid but endless.
struct Enough {};

class PrintingEmitter final : public Emitter {
 public:
  void emit(Value key, Value value) override {
    if ((bytes_ += key.toString().size() + value.toString().size()) > 10'000) throw Enough();
  }
  void reportPath(std::string_view path, bool /*found*/) override { require(!path.empty(), "a path has no name"); }
  void count(std::string_view /*counter*/, int64_t /*amount*/) override {}
  Value scope() const override { return {}; }

 private:
  size_t bytes_ = 0;
};

void checkWords(std::string_view text) {
  Arena arena;
  std::vector<std::string_view> wanted;
  std::string word;
  std::string apostrophe;
  const std::string ended = concat(text, ' ');
  for (size_t at = 0; at < ended.size();) {
    const size_t start = at;
    UChar32 c = 0;
    U8_NEXT(reinterpret_cast<const uint8_t*>(ended.data()), at, ended.size(), c);
    if (c == '_' || (U_GET_GC_MASK(c) & (U_GC_L_MASK | U_GC_M_MASK | U_GC_ND_MASK)) != 0) {
      word += std::exchange(apostrophe, "") + ended.substr(start, at - start);
    } else if ((c == '\'' || c == 0x2019) && !word.empty() && apostrophe.empty()) {
      apostrophe = ended.substr(start, at - start);
    } else {
      if (!word.empty()) wanted.push_back(toLower(word, arena));
      word = apostrophe = "";
    }
  }
  std::vector<std::string_view> words;
  splitWords(text, arena, words);
  require(words == wanted, "the words differ");
}

}  // namespace

void fuzz(std::string_view input) {
  static const Registry kRegistry;
  if (!isUtf8(input)) input = input.substr(0, input.size() / 2);
  if (isUtf8(input)) checkWords(input);
  const size_t end = std::min(input.find('\n'), input.size());
  try {
    kRegistry.reduce(input.substr(0, end));
  } catch (const Error& error) {
    require(*error.what() != '\0', "an error has no text");
  }
  try {
    const auto mapper = kRegistry.map(input.substr(0, end)).make();
    const OwnedValue document = OwnedValue::parse(input.substr(end));
    PrintingEmitter emit;
    mapper->map(Document(document), emit);
    mapper->end(emit);
  } catch (const Error& error) {
    require(*error.what() != '\0', "an error has no text");
  } catch (const Enough&) {
  }
}
