#include "input/json/shape_scan.hpp"

#include <algorithm>

#include "base/vectors.hpp"
#include "value/partial.hpp"

namespace mapfold {

using Action = Edge::Action;

/// No edge matches. Learns one, or else reads on without edges until the value or the container that holds it ends.
[[gnu::noinline]] ShapeScan::Step ShapeScan::recover(Token token, Edge& last, Field* row) {
  if (Edge* learnt = last.closed ? nullptr : parser_.shapes_.learn(last, token)) return {token, learnt};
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

/// Reads one document, and returns the token after it, or null. `note` gets each step, with no edge where none matches.
template <class Vectors, class Note>
[[gnu::always_inline]] inline Token ShapeScan::follow(Token token, Edge* edge, Field* row, const Note& note) {
  IndexedParser& parser = parser_;
  const char* const text = parser.text_;
  for (;;) {
    Step step{};
    if (edge->starts<Vectors>(text + *token)) [[likely]] {
      note(Step{token, edge});
      const Edge& taken = *edge;
      token += taken.tokens;
      edge = taken.next;
      if (taken.action == Action::Pass) continue;
      if (taken.action == Action::Keep) {
        token = parser.readValue<Vectors>(token, row[taken.slot].value, parser.stack_.get(), taken.depth, taken.inner);
        if (token == nullptr) return nullptr;
        continue;
      }
      if (taken.action == Action::End) return token;
      if (taken.action == Action::Enter) {
        parser.openObject(row, taken.slot);
        continue;
      }
      if (isPlainScalar<Vectors>(text + token[0], token[1] - token[0], taken.action == Action::SkipInteger))
          [[likely]] {
        ++token;
        continue;
      }
      step = skipUnusual(token, taken);
    } else if (edge->other != nullptr) {
      edge = edge->other;
      continue;
    } else {
      note(Step{token, nullptr});
      step = recover(token, *edge, row);
    }
    if (step.token == nullptr) return nullptr;
    token = step.token;
    edge = step.edge;
  }
}

[[gnu::noinline]] void ShapeScan::keepRows(size_t count) {
  for (size_t i = 0; keys_ != nullptr && i < count; ++i)
    keys_->complete(batch_.nextRow() + i * batch_.layout().width(), batch_.nextMarks()[i]);
  batch_.keepRows(count);
}

bool ShapeScan::trace() {
  Field* const row = batch_.nextRow();
  if (parser_.peek() != '{') return false;
  batch_.layout().fill(row, 0, {});
  steps_.clear();
  const Token after = follow<PortableWords>(parser_.token_, parser_.shapes_.documents(), row,
                                            [this](Step step) { steps_.push_back(step); });
  const bool covered = after != nullptr && std::ranges::find(steps_, nullptr, &Step::edge) == steps_.end();
  steps_.push_back({after, nullptr});
  blankSlots_.clear();
  for (size_t slot = 1; slot < batch_.layout().width(); ++slot) {
    if (!batch_.layout().slots()[slot].whole || !row[slot].value.exists()) blankSlots_.push_back(slot);
  }
  return covered;
}

template <class Read>
[[gnu::always_inline]] inline ShapeScan::Pause ShapeScan::readRows(Run run, size_t alikeEnough, const Read& read) {
  const size_t width = batch_.layout().width();
  const std::span<uint64_t> marks = batch_.nextMarks();
  Field* row = batch_.nextRow();
  Token token = parser_.token_;
  ptrdiff_t lastSize = 0;
  for (size_t count = 0, alike = 0;; row += width) {
    const Token after = read(token, row);
    if (after == nullptr || !run.goesOn(token, after)) [[unlikely]] {
      keepRows(count);
      marks[count] = *token;
      parser_.token_ = token;
      return parser_.finish(after) ? Pause::Filled : Pause::Refused;
    }
    marks[count++] = *token;
    alike = alike * size_t{after - token == lastSize} + 1;
    lastSize = after - token;
    token = after + run.commas;
    if (const bool full = count == marks.size() || batch_.isHeavy(); full || alike == alikeEnough) [[unlikely]] {
      keepRows(count);
      parser_.token_ = token;
      return full ? Pause::Full : Pause::Alike;
    }
  }
}

ShapeScan::Pause ShapeScan::readRows(Run run) {
  const RowLayout& layout = batch_.layout();
  if (layout.slots()[0].whole) {
    return readRows(run, SIZE_MAX, [this, names = parser_.shapes_.namesIn(0)](Token token, Field* row) {
      return parser_.readValue(token, row->value, parser_.stack_.get(), 0, names);
    });
  }
  const size_t width = layout.width();
  const size_t children = layout.slots()[0].count;
  Edge* const first = parser_.shapes_.documents();
  return withVectors(parser_.set_, [=, this]<class Vectors>(Vectors /*vectors*/) MAPFOLD_INLINE {
    return readRows(run, alikeEnough_, [=, this](Token token, Field* row) MAPFOLD_INLINE {
      row->value = partOfObject({row + 1, children});
      for (Field* field = row + 1; field != row + width; ++field) field->value = {};
      return follow<Vectors>(token, first, row, [](Step /*step*/) {});
    });
  });
}

ShapeScan::Stop ShapeScan::readRun(Separator separator, size_t maxBytes, size_t& start, const RecordKeys* keys) {
  keys_ = keys;
  start = parser_.offset();
  if (parser_.peek() != '{' && parser_.peek() != '[') return Stop::Refused;
  const bool lines = separator == Separator::LineEnd;
  const size_t commas = keys != nullptr ? RecordKeys::kTokensBetween : separator == Separator::Comma ? 1 : 0;
  const Run run{parser_.text_, commas, maxBytes, !lines && keys == nullptr, lines};
  for (;;) {
    const Pause pause = readRows(run);
    if (pause == Pause::Filled || pause == Pause::Refused) {
      start = batch_.nextMarks().front();
      return pause == Pause::Filled ? Stop::Filled : Stop::Refused;
    }
    if (!(pause == Pause::Full ? batch_.flush() : readAlike(run))) return Stop::Ended;
  }
}

}  // namespace mapfold
