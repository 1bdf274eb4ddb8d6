// The part of `ShapeScan` that reads documents of one shape, an edge at a time.
#include <algorithm>

#include "base/vectors.hpp"
#include "input/json/shape_scan.hpp"
#include "value/partial.hpp"

namespace mapfold {
namespace {

/// Documents that are expected to have as many tokens each. Those before the first that fails any test are proved.
struct Candidates {
  /// `test(token, item)` gets the token at `place` in each document, and an item of a column.
  template <class Item, class Test>
  [[gnu::always_inline]] void require(Token place, Item* item, size_t itemStride, Test test) {
    const size_t tokens = stride;
    const size_t total = count;
#pragma GCC unroll 4
    for (size_t i = 0; i < total; ++i, place += tokens, item += itemStride) {
      if (!test(place, item)) [[unlikely]] {
        count = i;
        return;
      }
    }
  }
  template <class Test>
  [[gnu::always_inline]] void require(Token place, Test test) {
    require(place, &count, 0, [test](Token token, size_t* /*item*/) MAPFOLD_INLINE { return test(token); });
  }

  template <class Vectors>
  [[gnu::always_inline]] void requireText(const char* text, Token place, const Edge& edge) {
    for (size_t half = 0; half < 2 && edge.used[half] != 0; ++half) {
      require(place, [at = text + 32 * half, wanted = edge.text.data() + 32 * half, used = edge.used[half]](Token token)
                         MAPFOLD_INLINE { return (Vectors::differing(at + *token, wanted) & used) == 0; });
    }
  }

  size_t count;
  size_t stride;
};

}  // namespace

bool ShapeScan::readAlike(Run run) {
  // Fewer do not pay for a loop over each edge.
  constexpr size_t kWorthwhile = 16;
  constexpr size_t kLongestWait = Batch::kMostRows / 2;
  size_t total = 0;
  if (trace()) {
    const size_t stride = static_cast<size_t>(steps_.back().token - steps_.front().token) + run.commas;
    for (bool more = true; more;) {
      const size_t room = batch_.nextMarks().size();
      const size_t count = readColumns(run, std::min(room, parser_.index_.tokensFrom(parser_.token_) / stride));
      keepRows(count);
      parser_.token_ += count * stride;
      total += count;
      more = count == room;
      if ((more || batch_.isHeavy()) && !batch_.flush()) return false;
    }
  }
  alikeEnough_ =
      total >= kWorthwhile ? std::max<size_t>(alikeEnough_ / 2, 2) : std::min(2 * alikeEnough_, kLongestWait);
  return true;
}

void ShapeScan::prepareRows(size_t count) {
  const RowLayout& layout = batch_.layout();
  const size_t width = layout.width();
  const size_t children = layout.slots()[0].count;
  Field* const rows = batch_.nextRow();
  Field* const end = rows + count * width;
  for (Field* row = rows; row != end; row += width) row->value = partOfObject({row + 1, children});
  for (const size_t slot : blankSlots_) {
    for (Field* row = rows; row != end; row += width) row[slot].value = {};
  }
}

/// Out of line, so that the loops over the usual values keep their state in registers.
[[gnu::noinline]] Token ShapeScan::keepAny(Token token, Value& value, const Edge& edge) {
  return parser_.readValue(token, value, parser_.stack_.get(), edge.depth, edge.inner);
}

size_t ShapeScan::readColumns(Run run, size_t count) {
  return withVectors(parser_.set_, [this, run, count]<class Vectors>(Vectors /*vectors*/) MAPFOLD_INLINE {
    const char* const text = run.text;
    const Token first = parser_.token_;
    const auto placeOf = [&](size_t step) { return first + (steps_[step].token - steps_.front().token); };
    const size_t last = steps_.size() - 1;
    const auto size = static_cast<size_t>(placeOf(last) - first);
    Candidates documents{count, size + run.commas};

    // The text comes first, so that no value is built for what proves to be no such document.
    for (size_t step = 0; step < last; ++step) documents.requireText<Vectors>(text, placeOf(step), *steps_[step].edge);
    if (run.commas != 0) documents.require(first + size, [text](Token token) { return text[*token] == ','; });
    if (keys_ != nullptr)
      documents.require(first + size, [text](Token token) { return RecordKeys::isPlainName(text, token); });
    if (run.lines) documents.require(first + size, [text](Token token) { return isLineEnd(text[*token - 1]); });
    // The first edge has shown that an object follows each but the last.
    const Token end = first + documents.count * documents.stride;
    if (documents.count == 0 || *end - *first >= run.maxBytes) return size_t{0};
    if (text[*end] != '{') --documents.count;
    documents.require(first, batch_.nextMarks().data(), 1, [](Token token, uint64_t* mark) {
      *mark = *token;
      return true;
    });

    prepareRows(documents.count);
    Field* const rows = batch_.nextRow();
    const size_t width = batch_.layout().width();
    for (size_t step = 0; step < last; ++step) {
      const Edge& edge = *steps_[step].edge;
      const Token place = placeOf(step) + edge.tokens;
      const ptrdiff_t tokens = placeOf(step + 1) - place;
      const auto keepEach = [&](auto readUsual) MAPFOLD_INLINE {
        documents.require(place, rows + edge.slot, width, [=, this, &edge](Token token, Field* field) MAPFOLD_INLINE {
          if (readUsual(token, field->value)) [[likely]] {
            return true;
          }
          return keepAny(token, field->value, edge) == token + tokens;
        });
      };
      const auto skipEach = [&](auto isUsual) MAPFOLD_INLINE {
        documents.require(place, [=, this, &edge](Token token) MAPFOLD_INLINE {
          if (isUsual(text + token[0], token[1] - token[0])) [[likely]] {
            return true;
          }
          return parser_.skipUnusualValue(token, edge.depth) == token + tokens;
        });
      };

      if (edge.action == Edge::Action::Enter) {
        for (size_t row = 0; row < documents.count; ++row) parser_.openObject(rows + row * width, edge.slot);
      } else if (tokens == 0) {
        continue;
      } else if (edge.action != Edge::Action::Keep) {
        if (tokens != 1) {
          skipEach([](const char* /*start*/, uint32_t /*length*/) { return false; });
        } else if (edge.action == Edge::Action::SkipInteger) {
          skipEach([](const char* start, uint32_t length)
                       MAPFOLD_INLINE { return isPlainScalar<Vectors>(start, length, true); });
        } else {
          skipEach([](const char* start, uint32_t length)
                       MAPFOLD_INLINE { return isPlainScalar<Vectors>(start, length, false); });
        }
      } else if (tokens != 1) {
        keepEach([](Token /*token*/, Value& /*value*/) { return false; });
      } else if (text[*place] == '"') {
        keepEach([text, hasEscapes = parser_.hasEscapes_](Token token, Value& value) MAPFOLD_INLINE {
          if (text[*token] != '"') return false;
          const std::string_view raw = rawString(text, token);
          value = raw;
          return !hasEscapes || !mayHaveEscape<Vectors>(raw);
        });
      } else {
        keepEach([text](Token token, Value& value)
                     MAPFOLD_INLINE { return readPlainInteger<Vectors>(text + token[0], token[1] - token[0], value); });
      }
    }
    return documents.count;
  });
}

}  // namespace mapfold
