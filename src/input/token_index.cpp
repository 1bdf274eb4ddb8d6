#include "input/token_index.hpp"

#include <simdjson.h>

#include <algorithm>
#include <cstring>

#include "base/simd.hpp"

namespace mapfold {
namespace {

static_assert(Buffer::kPadding >= simdjson::SIMDJSON_PADDING);

/// Whether each backslash from `at` on starts an escape of JSON, or is escaped.
bool escapesAreValid(const char* at, const char* end) {
  using Lane = Block::Lane;
  uint64_t escapeCarry = 0;
  uint64_t hexCarry = 0;
  while (at < end) {
    const Block block(at, static_cast<size_t>(end - at));
    const uint64_t backslashes = block.equal('\\');
    if ((backslashes | escapeCarry | hexCarry) == 0) {
      at = findBackslash(at, end);
      continue;
    }
    const uint64_t escaped = escapedBytes(backslashes, escapeCarry);
    const uint64_t units = escaped & block.equal('u');
    const uint64_t letters = block.where([](Lane lane) {
      return (lane == '"') | (lane == '/') | ((lane | 4) == 'f') | (lane == 'n') | (lane == 'r') | (lane == 't');
    });  // b and f differ in one bit
    if ((escaped & ~(letters | units | backslashes)) != 0) return false;
    if ((units | hexCarry) != 0) {
      const uint64_t hex = block.where([](Lane lane) { return (lane - '0' <= 9) | ((lane | 0x20) - 'a' <= 5); });
      if (((units << 1 | units << 2 | units << 3 | units << 4 | hexCarry) & ~hex) != 0) return false;
      hexCarry = units >> 63 | units >> 62 | units >> 61 | units >> 60;
    }
    at += Block::kSize;
  }
  return true;
}

}  // namespace

const char* findBackslash(const char* from, const char* end) {
  const void* found = std::memchr(from, '\\', static_cast<size_t>(end - from));
  return found != nullptr ? static_cast<const char*>(found) : end;
}

struct TokenIndex::Scanner {
  std::unique_ptr<simdjson::internal::dom_parser_implementation> parser;
};

TokenIndex::TokenIndex() : scanner_(std::make_unique<Scanner>()) {}
TokenIndex::~TokenIndex() = default;

Token TokenIndex::build(std::string_view text) {
  constexpr size_t kKeptCapacity = 4 << 20;
  if (text.empty()) return nullptr;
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
  firstBackslash_ = findBackslash(text.begin(), text.end());
  if (!escapesAreValid(firstBackslash_, text.end())) return nullptr;
  uint32_t* tokens = parser->structural_indexes.get();
  std::fill_n(tokens + parser->n_structural_indexes, 3, static_cast<uint32_t>(text.size()));
  return tokens;
}

}  // namespace mapfold
