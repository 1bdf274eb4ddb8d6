#include "input/shape_scan.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace mapfold {

using Action = Edge::Action;

ShapeScan::ShapeScan(IndexedParser& parser, BatchBuilder& batch, [[maybe_unused]] bool portably)
    : parser_(parser), batch_(batch) {
#ifdef __x86_64__
  if (!portably && hasAvx2()) run_ = &ShapeScan::runWithAvx2;
#endif
}

/// No edge matches. Learns one, or else reads on without edges until the value or the container that holds it ends.
[[gnu::noinline]] ShapeScan::Step ShapeScan::recover(Token token, Edge& last, Field* row) {
  if (Edge* learnt = last.othersLeft != 0 ? parser_.shapes_.learn(last, token) : nullptr) return {token, learnt};
  const Spot& spot = *last.from;
  if (last.leadsInto) {
    return {spot.slot == Spot::kUnread ? parser_.skipUnusualValue(token, spot.depth)
                                       : parser_.fillValue(token, row, spot.slot, spot.depth),
            spot.after};
  }
  const Spot& container = *spot.parent;
  if (const char next = parser_.text_[*token++]; next != ',') {
    return {next == (spot.inArray ? ']' : '}') ? token : nullptr, container.after};
  }
  return {spot.inArray                      ? parser_.skipElements(token, spot.depth)
          : container.slot == Spot::kUnread ? parser_.skipFields(token, spot.depth)
                                            : parser_.fillFields(token, row, container.slot, spot.depth),
          container.after};
}

[[gnu::noinline]] ShapeScan::Step ShapeScan::skipUnusual(Token value, const Edge& edge) {
  const char* const text = parser_.text_;
  if (text[*value] == '{' && mayOpenWrapper(text, value)) return {parser_.skipWrapper(value, edge.depth), edge.next};
  if (text[*value] == '{' || text[*value] == '[') return {value, edge.inner};
  // The edge ends with the bracket of an array that is empty this time.
  if (text[*value] == ']' && text[value[-1]] == '[') return {value, edge.next};
  return {parser_.skipUnusualValue(value, edge.depth), edge.next};
}

/// Reads one document. Returns the token after it, or null.
template <class Vectors>
[[gnu::always_inline]] inline Token ShapeScan::follow(Token token, Edge* edge, Field* row) {
  IndexedParser& parser = parser_;
  const char* const text = parser.text_;
  for (;;) {
    if (!edge->starts<Vectors>(text + *token)) [[unlikely]] {
      if (edge->other != nullptr) {
        edge = edge->other;
        continue;
      }
      const Step step = recover(token, *edge, row);
      if (step.token == nullptr) return nullptr;
      token = step.token;
      edge = step.edge;
      continue;
    }
    token += edge->tokens;
    if (edge->action == Action::Skip) {
      const char* start = text + token[0];
      const uint32_t length = token[1] - token[0];
      if (*start == '"' || (*start <= '9' ? isPlainInteger(start, length) || isPlainNumber(start, length)
                                          : isPlainWord(start, length))) [[likely]] {
        ++token;
        edge = edge->next;
        continue;
      }
      const Step step = skipUnusual(token, *edge);
      if (step.token == nullptr) return nullptr;
      token = step.token;
      edge = step.edge;
      continue;
    }
    if (edge->action == Action::Keep) {
      token = parser.readValue(token, row[edge->slot].value, parser.stack_.get(), edge->depth, edge->inner);
      if (token == nullptr) return nullptr;
    } else if (edge->action == Action::End) {
      return token;
    } else if (edge->action == Action::Enter) {
      parser.openObject(row, edge->slot);
    }
    edge = edge->next;
  }
}

template <class Vectors>
[[gnu::always_inline]] inline ShapeScan::Stop ShapeScan::run(Separator separator, size_t maxBytes, size_t& start) {
  IndexedParser& parser = parser_;
  BatchBuilder& batch = batch_;
  const char* const text = parser.text_;
  const size_t width = batch.layout().width();
  const RowLayout::Slot& document = batch.layout().slots()[0];
  const bool whole = document.whole;
  const size_t children = document.count;
  Edge* const first = whole ? parser.shapes_.namesIn(0) : parser.shapes_.documents();
  Token token = parser.token_;
  start = *token;
  if (text[*token] != '{' && text[*token] != '[') return Stop::Refused;
  for (;;) {
    Field* const row = batch.nextRow();
    Token after = nullptr;
    if (whole) {
      after = parser.readValue(token, row->value, parser.stack_.get(), 0, first);
    } else {
      row->value = Value::partOfObject({row + 1, children});
      for (size_t slot = 1; slot < width; ++slot) row[slot].value = {};
      after = follow<Vectors>(token, first, row);
    }
    const Token next = after != nullptr && separator == Separator::Comma && text[*after] == ',' ? after + 1 : after;
    if (after == nullptr || text[*next] != '{' || (next == after && separator != Separator::None) ||
        after[-1] - *token >= maxBytes) {
      start = *token;
      parser.token_ = token;
      return parser.finish(after) ? Stop::Filled : Stop::Refused;
    }
    if (!batch.addRow(*token)) return Stop::Ended;
    token = next;
  }
}

ShapeScan::Stop ShapeScan::runPortably(Separator separator, size_t maxBytes, size_t& start) {
  return run<PortableCompare>(separator, maxBytes, start);
}

#ifdef __x86_64__
namespace {

struct Avx2Compare {
  [[MAPFOLD_AVX2]] static uint32_t differing(const char* left, const char* right) {
    const __m256i equal = _mm256_cmpeq_epi8(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(left)),
                                            _mm256_loadu_si256(reinterpret_cast<const __m256i*>(right)));
    return ~static_cast<uint32_t>(_mm256_movemask_epi8(equal));
  }
};

}  // namespace

[[MAPFOLD_AVX2, gnu::flatten]] ShapeScan::Stop ShapeScan::runWithAvx2(Separator separator, size_t maxBytes,
                                                                      size_t& start) {
  return run<Avx2Compare>(separator, maxBytes, start);
}
#endif

}  // namespace mapfold
