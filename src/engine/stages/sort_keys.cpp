#include "engine/stages/sort_keys.hpp"

#include <algorithm>

#include "value/field_finder.hpp"

namespace mapfold {

void SortKeys::Worker::compute(const Batch& batch) {
  if (!shared_.any_) shared_.any_ = true;
  try {
    expressions_ ? expressions_->compute(batch) : pick(batch);
  } catch (...) {
    rethrowAt(placeOf(batch.document(batch.rows[0])), expressions_ ? shared_.ordering.label : "");
  }
}

void SortKeys::Worker::pick(const Batch& batch) {
  const Ordering& sorted = shared_.ordering;
  const size_t parts = parts_;
  Value* const picked = picked_.data();
  const auto isUsual = [](Value value) { return value.isNumber() || value.isString(); };
  bool allUsual = true;
  for (size_t part = 0; part < parts; ++part) {
    const PathView usually = sorted.parts[part].usually;
    const PathInBatch path(batch, usually);
    if (usually.size() == 1 && !path.hasSlot()) {
      FieldFinder finder(usually[0]);
      for (const size_t row : batch.rows)
        allUsual &= isUsual(picked[row * parts + part] = finder.fieldOf(path.inSlot(row)));
      continue;
    }
    for (const size_t row : batch.rows) {
      PathView rest;
      allUsual &= isUsual(picked[row * parts + part] = usually.empty() ? Value() : path.walk(row, rest));
    }
  }
  for (const size_t row : allUsual ? Batch::Rows() : batch.rows) {
    if (!std::ranges::all_of(valuesOf(row), isUsual)) sorted.pick(batch.document(row), picked + row * parts);
  }
  for (size_t part = 0; part < parts; ++part) {
    const auto exists = [&](size_t row) { return picked[row * parts + part].exists(); };
    if (!shared_.exists_[part] && std::ranges::any_of(batch.rows, exists)) shared_.exists_[part] = true;
  }
}

bool SortKeys::Worker::watch(Batch::Rows rows) {
  watch_.add(rows, [this](size_t row, size_t part) { return valuesOf(row)[part]; });
  return watch_.isSuspect();
}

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
    values[i] = readSortKey(in, arena);
    at = key.size() - in.rest().size();
  }
  return values;
}

}  // namespace mapfold
