#include "engine/lookup/join_key.hpp"

#include <algorithm>

#include "value/key.hpp"

namespace mapfold {
namespace {

/// The values at a local path: it steps through arrays, and one at its end stands for its elements.
void collectLocal(Value value, PathView path, std::vector<Value>& values) {
  value = walk(value, path);
  if (!value.isArray()) return value.exists() ? values.push_back(value) : void();
  if (path.empty()) return void(values.insert(values.end(), value.elements().begin(), value.elements().end()));
  if (path[0].isIndex()) return collectLocal(value[path[0].index], path.subspan(1), values);
  for (const Value element : value.elements()) {
    if (element.isObject()) collectLocal(element, path, values);
  }
}

Value nullIfNullish(Value value) { return value.isNull() ? nullptr : value; }

}  // namespace

JoinKey::JoinKey(Path local, Path foreign, bool recurses)
    : localTypes({dottedPath(local)}),
      foreignTypes({dottedPath(foreign)}),
      local_(std::move(local)),
      foreign_(std::move(foreign)),
      recurses_(recurses),
      collector_(atPath(foreign_, true, makeCondition([this](Value value) {
                          foreignValues_.push_back(value);
                          return false;
                        }))) {}

PathSet JoinKey::foreignPaths() const {
  PathSet paths;
  if (byFields()) paths.add(foreign_);
  if (recurses_) paths.add(local_);
  for (const Expr& part : foreignSide_.parts) paths.add(part.paths());
  return paths;
}

uint64_t JoinKey::hashOfAny(std::span<const Value> parts) {
  if (const auto whole = parts.size() == 1 && parts[0].isNumber() ? exactInt(parts[0]) : std::nullopt)
    return mixed(static_cast<uint64_t>(*whole));
  bytes_.clear();
  for (const Value part : parts) appendKey(bytes_, nullIfNullish(part));
  return std::hash<std::string_view>()(bytes_.view()) | 1;
}

/// False if an expression fails. The `$match` decides whether that matters, since another condition may guard it.
bool JoinKey::hashSide(const Side& side, const Document& document, Arena& arena, std::vector<uint64_t>& hashes) {
  const std::span<Value> parts = arena.allocateArray<Value>(side.parts.size());
  try {
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = side.parts[i].evaluate(document, arena);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Cancelled) throw;
    return false;
  }
  KeyTypes& types = &side == &localSide_ ? localTypes : foreignTypes;
  for (size_t i = 0; !side.isList && i < parts.size(); ++i) types.add(i, parts[i]);
  if (!side.isList) return hashes.push_back(hashOfAny(parts)), true;
  if (!parts[0].isArray()) return false;
  for (const Value& element : parts[0].elements()) {
    types.add(element);
    hashes.push_back(hashOf(element));
  }
  return true;
}

/// Those that an equality in a filter compares with.
void JoinKey::collectForeign(Value document, Arena& arena) {
  foreignValues_.clear();
  PathView rest = foreign_;
  if (const Value value = walk(document, rest); !value.isArray()) return foreignValues_.push_back(value);
  collector_->test(document, {Document(document), arena, nullptr});
}

void JoinKey::hashForeign(const Document& document, Arena& arena, std::vector<uint64_t>& hashes) {
  if (byFields()) {
    PathView rest = foreign_;
    if (const Value key = walk(document, rest); !key.isArray()) {
      foreignTypes.add(key);
      return hashes.push_back(hashOf(key));
    }
    collectForeign(document, arena);
    for (const Value& value : foreignValues_) {
      foreignTypes.add(value);
      hashes.push_back(hashOf(value));
    }
  } else if (foreignSide_.parts.empty() || !hashSide(foreignSide_, document, arena, hashes)) {
    hashes.push_back(kAnyHash);
  }
}

bool JoinKey::hashLocal(Value document, Arena& arena, std::vector<uint64_t>& hashes) {
  if (!byFields()) {
    hashes.push_back(kAnyHash);
    return localSide_.parts.empty() || hashSide(localSide_, Document(document), arena, hashes);
  }
  localValues_.clear();
  collectLocal(document, local_, localValues_);
  if (localValues_.empty()) localValues_.emplace_back(nullptr);
  for (Value& value : localValues_) value = nullIfNullish(value);
  if (localValues_.size() > 1) {
    std::sort(localValues_.begin(), localValues_.end());
    localValues_.erase(std::unique(localValues_.begin(), localValues_.end()), localValues_.end());
  }
  for (const Value& value : localValues_) {
    localTypes.add(value);
    hashes.push_back(hashOf(value));
  }
  return true;
}

uint64_t JoinKey::hashAlone(Value key) {
  localValues_.assign(1, nullIfNullish(key));
  localTypes.add(key);
  return hashOf(key);
}

void JoinKey::collectNext(Value match, std::vector<Value>& keys) const {
  keys.clear();
  collectLocal(match, local_, keys);
}

bool JoinKey::matches(Value foreign, Arena& arena) {
  collectForeign(foreign, arena);
  return std::ranges::any_of(foreignValues_, [&](Value value) {
    if (recurses_ && !value.exists()) return false;
    if (localValues_.size() == 1) return localValues_[0] == nullIfNullish(value);
    return std::binary_search(localValues_.begin(), localValues_.end(), nullIfNullish(value));
  });
}

}  // namespace mapfold
