#include "input/json/shapes.hpp"

#include <algorithm>

#include "input/json/plain_values.hpp"
#include "value/json/escapes.hpp"

namespace mapfold {
namespace {

static_assert(Buffer::kPadding >= Edge::kMostBytes);

/// Half a MiB, for each worker.
constexpr size_t kMostEdges = 4096;
/// Far from the limit on nesting, which edges then need not check.
constexpr int kDeepest = 64;

bool fits(Token first, Token end) { return end[-1] - *first < Edge::kMostBytes; }

}  // namespace

void Shapes::startText(std::string_view text) {
  // To learn the most edges again takes about as long as to read 2 MiB.
  constexpr size_t kBytesToRemember = 64 << 20;
  if (bytesSeen_ > kBytesToRemember) forget();
  bytesSeen_ += text.size();
  text_ = text.data();
}

void Shapes::forget() {
  bytesSeen_ = 0;
  edges_.clear();
  members_.clear();
  names_.assign(layout_.width(), nullptr);
  spots_.assign(1, {.slot = 0});
  Spot& document = spots_.front();
  document.into = blank(&document, true);
  document.after = blank();
  *document.after = {.used = {0, 0}, .action = Edge::Action::End};
}

Edge* Shapes::blank(Spot* from, bool leadsInto) {
  Edge& edge = edges_.emplace_back(Edge{.from = from, .leadsInto = leadsInto});
  return edge.eldest = &edge;
}

Edge* Shapes::namesIn(size_t slot) {
  if (names_[slot] == nullptr) names_[slot] = blank();
  return names_[slot];
}

bool Shapes::mayLearn(Edge& last) {
  // Where fields come in any order, or names are data, to try many edges is slower than to read without any.
  constexpr int kMostChoices = 8;
  if (last.rank + 1 == kMostChoices) {
    // The first that were met are likely to be the most common.
    Edge& second = *last.eldest->other;
    second.other = nullptr;
    second.closed = true;
    return false;
  }
  last.closed = edges_.size() >= kMostEdges;
  // A refusal ends the lessons of a container. So one with ids as names cannot use up all edges.
  constexpr size_t kMostInARow = 16;
  return !last.closed && ++lessons_ % kMostInARow != 0;
}

Edge& Shapes::append(Edge& last, Token first, Token end) {
  const bool isBlank = last.tokens == 0;
  Edge& edge = isBlank ? last : *(last.other = blank(last.from, last.leadsInto));
  edge.rank = isBlank ? 0 : last.rank + 1;
  edge.eldest = last.eldest;
  edge.tokens = static_cast<uint8_t>(end - first);
  const size_t size = end[-1] + 1 - *first;
  std::copy_n(text_ + *first, size, edge.text.begin());
  const uint64_t used = UINT64_MAX >> (Edge::kMostBytes - size);
  edge.used = {static_cast<uint32_t>(used), static_cast<uint32_t>(used >> 32)};
  return edge;
}

Spot* Shapes::memberOf(Spot& container, bool isArray, std::string_view rawName) {
  Arena arena;
  std::string_view name = rawName;
  if (name.find('\\') != std::string_view::npos) unescape(rawName, false, arena, name);
  Spot*& known = members_[{&container, concat(isArray ? '[' : '{', name)}];
  if (known != nullptr) return known;
  known = &spots_.emplace_back(Spot{.parent = &container, .inArray = isArray, .depth = container.depth + 1});
  if (container.slot != Spot::kUnread) {
    known->slot = static_cast<uint32_t>(layout_.childNamed(container.slot, name).value_or(Spot::kUnread));
  }
  known->into = blank(known, true);
  known->after = blank(known, false);
  return known;
}

/// An array on a wanted path is built whole, and a wrapper has rules of its own.
bool Shapes::mayOpen(const Reach& reach) const {
  const char opener = text_[*reach.token];
  return reach.spot->depth < kDeepest &&
         (opener == '{' ? !mayOpenWrapper(text_, reach.token) : opener == '[' && reach.spot->slot == Spot::kUnread);
}

/// Takes in the tokens up to the next member's value, or up to the end of a container. False if there are none such
/// that fit the edge.
bool Shapes::extend(Token first, Reach& reach) {
  const auto [token, spot, opening] = reach;
  const auto at = [this, start = token](int index) { return text_[start[index]]; };
  if (opening ? !mayOpen(reach) : spot->parent == nullptr) return false;
  Spot& container = opening ? *spot : *spot->parent;
  const bool isArray = opening ? at(0) == '[' : spot->inArray;
  const char closer = isArray ? ']' : '}';

  if (at(opening ? 1 : 0) == closer) {
    const Token end = token + (opening ? 2 : 1);
    if (fits(first, end)) reach = {end, &container, false};
    return fits(first, end);
  }
  if (!opening && at(0) != ',') return false;
  if (isArray ? at(1) == closer : at(1) != '"' || at(2) != ':') return false;
  const Token end = token + (isArray ? 1 : 3);
  if (!fits(first, end)) return false;
  reach = {end, memberOf(container, isArray, isArray ? "" : rawString(text_, token + 1)), true};
  return true;
}

Edge* Shapes::learn(Edge& last, Token token) {
  if (!mayLearn(last)) return nullptr;
  Reach reach{token, last.from, last.leadsInto};
  const auto isWanted = [&] { return reach.atValue && reach.spot->slot != Spot::kUnread; };
  while (extend(token, reach) && !isWanted()) {
  }
  if (reach.token == token) return nullptr;

  const Spot& spot = *reach.spot;
  const Token value = reach.token;
  // All strings were checked with the index, so the opening quote proves one.
  const bool skipsString = reach.atValue && !isWanted() && text_[*value] == '"' && fits(token, value + 1);
  Edge& edge = append(last, token, skipsString ? value + 1 : value);
  edge.next = spot.after;
  edge.slot = spot.slot;
  edge.depth = static_cast<uint8_t>(spot.depth);
  if (!reach.atValue || skipsString) {
    edge.action = spot.parent == nullptr ? Edge::Action::End : Edge::Action::Pass;
  } else if (!isWanted()) {
    edge.action = isPlainInteger(text_ + *value, value[1] - *value) ? Edge::Action::SkipInteger : Edge::Action::Skip;
    edge.inner = spot.into;
  } else if (layout_.slots()[spot.slot].whole) {
    edge.action = Edge::Action::Keep;
    edge.inner = namesIn(spot.slot);
  } else {
    edge.action = Edge::Action::Enter;
    edge.next = spot.into;
  }
  return &edge;
}

Edge* Shapes::learnName(Edge& last, Token token, std::span<const Field> earlier) {
  if (text_[token[0]] != '"' || text_[token[1]] != ':' || !mayLearn(last)) return nullptr;
  const std::string_view name = rawString(text_, token);
  if (!fits(token, token + 2) || name.find('\\') != std::string_view::npos ||
      std::ranges::find(earlier, name, &Field::name) != earlier.end()) {
    last.closed = true;
    return nullptr;
  }
  Edge& edge = append(last, token, token + 2);
  edge.nameSize = static_cast<uint8_t>(name.size());
  edge.next = blank();
  const char value = text_[token[2]];
  edge.inner = value == '{' || value == '[' || value == 'n' ? blank() : noNames();
  return &edge;
}

}  // namespace mapfold
