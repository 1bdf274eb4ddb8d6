#include "engine/stages/sort_keys.hpp"

#include <algorithm>

namespace mapfold {

void SortKeys::Worker::finish(JobFacts& facts) {
  watch_.finish();
  if (expressions_) expressions_->reportPaths(facts, shared_.ordering.reporting);
}

void SortKeys::judge() const {
  for (size_t i = 0; i < exists_.size(); ++i) {
    const std::string& message = ordering.parts[i].ifNowhere;
    if (any_ && !message.empty() && !exists_[i]) throw Error(message);
  }
}

std::span<const Value> SortKeys::read(std::string_view key, Arena& arena) const {
  const std::span<Value> values = arena.allocateArray<Value>(ordering.parts.size());
  const std::span<char> inverted = arena.allocateArray<char>(key.size());
  std::ranges::transform(key, inverted.begin(), [](char byte) { return static_cast<char>(~byte); });
  for (size_t i = 0, at = 0; i < values.size(); ++i) {
    ByteReader in((ordering.parts[i].descending ? std::string_view(inverted.data(), key.size()) : key).substr(at));
    values[i] = readKey(in, arena);
    if (values[i].type() == Type::Date)
      values[i] = Value::date(values[i].bits(), __builtin_bswap32(in.raw<uint32_t>()));
    at = key.size() - in.rest().size();
  }
  return values;
}

}  // namespace mapfold
