#include "engine/lookup/graph_search.hpp"

#include "engine/stages/reshaping.hpp"
#include "value/key.hpp"

namespace mapfold {

GraphSearch::GraphSearch(const GraphRules& rules, JoinKey& key, const ForeignTable& table, const Runtime& runtime)
    : rules_(rules), key_(key), table_(table), runtime_(runtime), queue_(runtime, runtime.bufferBytes()) {
  const size_t bytes = table.endRef() / ForeignTable::kLeastRefStep / 8 + 1;
  reached_ = bytes <= runtime.bufferBytes() ? Pages(bytes) : Pages(File::temporary(runtime.tempDir), 0, bytes);
}

std::pair<uint8_t&, uint8_t> GraphSearch::markOf(ForeignTable::Ref ref) const {
  const uint64_t bit = ref / ForeignTable::kLeastRefStep;
  return {reached_.as<uint8_t>()[bit / 8], static_cast<uint8_t>(1 << bit % 8)};
}

void GraphSearch::run(Value start, Gathering& matches) {
  constexpr size_t kMatchesPerPause = 4096;
  const auto pause = [&](size_t index) {
    if (index / 2 % kMatchesPerPause != kMatchesPerPause - 1) return;
    runtime_.interrupt.check();
    queue_.dropPages();
    if (reached_.size() > runtime_.bufferBytes()) reached_.drop();
  };
  for (size_t i = 0; i < queue_.size(); pause(i), i += 2)
    markOf(static_cast<ForeignTable::Ref>(queue_.values()[i].bits())).first = 0;
  queue_.clear();
  if (!hubs_.empty()) hubs_ = {};
  depth_ = 0;
  for (const Value key : start.isArray() ? start.elements() : std::span(&start, 1)) visit(key, matches);
  for (size_t i = 0; i < queue_.size() && depth_++ < rules_.maxDepth;) {
    for (const size_t end = queue_.size(); i < end; pause(i), i += 2) {
      const Value keys = queue_.values()[i + 1];
      for (const Value key : keys.elements()) visit(key, matches);
    }
  }
}

void GraphSearch::visit(Value key, Gathering& matches) {
  constexpr size_t kMatchesOfHub = 32;
  constexpr size_t kRefsAtOnce = 4096;
  if (!key.exists()) return;
  const uint64_t hash = key_.hashAlone(key);
  ForeignTable::Ref from = table_.find({&hash, 1}, 0, kMatchesOfHub, refs_);
  if (from != ForeignTable::kNone) {
    Buffer bytes;
    appendKey(bytes, key);
    if (!hubs_.emplace(bytes.view()).second) return;
  }
  for (;; from = table_.find({&hash, 1}, from, kRefsAtOnce, refs_)) {
    for (const ForeignTable::Ref ref : refs_) {
      const auto [byte, bit] = markOf(ref);
      if ((byte & bit) != 0) continue;
      const Value match = table_.load(ref, matches.arena());
      scratch_.reset();
      if (!key_.matches(match, scratch_)) continue;
      byte |= bit;
      key_.collectNext(match, next_);
      queue_.add(ref);
      queue_.add(Value::arrayOf(queue_.arena().copyArray<Value>(next_)));
      const Value depth = Value::fromBits(Type::Int64, depth_);
      matches.add(rules_.depthField.empty() ? match : withField(match, rules_.depthField, depth, matches.arena()));
    }
    if (from == ForeignTable::kNone) return;
  }
}

}  // namespace mapfold
