#include "input/json/token_index.hpp"

#include <simdjson.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "value/json/escapes.hpp"

namespace mapfold {
namespace {

static_assert(Buffer::kPadding >= simdjson::SIMDJSON_PADDING);

/// simdjson's first stage.
class SimdjsonScanner final : public TokenScanner {
 public:
  explicit SimdjsonScanner(size_t capacity) {
    if (simdjson::get_active_implementation()->create_dom_parser_implementation(capacity, 1, parser_) !=
        simdjson::SUCCESS) {
      throw std::bad_alloc();
    }
  }

  std::span<uint32_t> scan(std::string_view text, std::string_view& /*escapes*/) override {
    // simdjson's code for processors with no vectors checks only the UTF-8 in strings.
    static const bool kChecksUtf8 = simdjson::get_active_implementation()->name() != "fallback";
    if (!kChecksUtf8 && !isUtf8(text)) return {};
    const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
    if (parser_->stage1(bytes, text.size(), simdjson::stage1_mode::regular) != simdjson::SUCCESS) return {};
    return {parser_->structural_indexes.get(), parser_->n_structural_indexes};
  }

 private:
  std::unique_ptr<simdjson::internal::dom_parser_implementation> parser_;
};

std::unique_ptr<TokenScanner> makeScanner([[maybe_unused]] InstructionSet set, size_t capacity) {
#ifdef __x86_64__
  if (set == InstructionSet::Avx2) return makeAvx2Scanner(capacity);
#endif
  return std::make_unique<SimdjsonScanner>(capacity);
}

}  // namespace

Token TokenIndex::build(std::string_view text) {
  constexpr size_t kKeptCapacity = 4 << 20;
  if (text.empty()) return nullptr;
  if (capacity_ < text.size() || capacity_ > kKeptCapacity) {
    scanner_.reset();
    capacity_ = 0;
    const size_t capacity = text.size() + text.size() / 4 + 64;
    scanner_ = makeScanner(set_, capacity);
    capacity_ = capacity;
  }
  escapes_ = text;
  const std::span<uint32_t> tokens = scanner_->scan(text, escapes_);
  if (tokens.empty()) return nullptr;
  escapes_ = {findBackslash(escapes_.begin(), escapes_.end()), escapes_.end()};
  end_ = tokens.data() + tokens.size();
  std::fill_n(tokens.end(), 3, static_cast<uint32_t>(text.size()));
  return tokens.data();
}

}  // namespace mapfold
