#include "input/json/token_index.hpp"

#include <simdjson.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace mapfold {

static_assert(Buffer::kPadding >= simdjson::SIMDJSON_PADDING);

struct TokenIndex::Scanner {
  std::unique_ptr<simdjson::internal::dom_parser_implementation> parser;
};

TokenIndex::TokenIndex() : scanner_(std::make_unique<Scanner>()) {}
TokenIndex::~TokenIndex() = default;

Token TokenIndex::build(std::string_view text) {
  constexpr size_t kKeptCapacity = 4 << 20;
  if (text.empty()) return nullptr;
  // simdjson's code for processors with no vectors checks only the UTF-8 in strings.
  static const bool kChecksUtf8 = simdjson::get_active_implementation()->name() != "fallback";
  if (!kChecksUtf8 && !isUtf8(text)) return nullptr;
  auto& parser = scanner_->parser;
  if (capacity_ < text.size() || capacity_ > kKeptCapacity) {
    parser.reset();
    capacity_ = 0;
    const size_t capacity = text.size() + text.size() / 4 + 64;
    if (simdjson::get_active_implementation()->create_dom_parser_implementation(capacity, 1, parser) !=
        simdjson::SUCCESS) {
      throw std::bad_alloc();
    }
    capacity_ = capacity;
  }
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  if (parser->stage1(bytes, text.size(), simdjson::stage1_mode::regular) != simdjson::SUCCESS) return nullptr;
  uint32_t* tokens = parser->structural_indexes.get();
  std::fill_n(tokens + parser->n_structural_indexes, 3, static_cast<uint32_t>(text.size()));
  end_ = tokens + parser->n_structural_indexes;
  return tokens;
}

}  // namespace mapfold
