#pragma once

#include <span>
#include <string_view>

#include "mapfold/detail/emit_room.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

/// A functor's view of the running job. Each worker has its own.
class Context {
 public:
  /// Adds to a named counter of the response.
  virtual void count(std::string_view counter, int64_t amount) = 0;
  void count(std::string_view counter) { count(counter, 1); }
  /// The job's `scope` option: an object, perhaps empty.
  virtual Value scope() const = 0;

 protected:
  ~Context() = default;
};

/// Takes a map's pairs, or a reducer's results. Both parts are copied before the call returns. A missing key is null.
class Emitter : public Context {
 public:
  virtual void emit(Value key, Value value) = 0;
  /// Emits 1, and has the reducer's arguments read from the document.
  virtual void emitKey(Value key) { emit(key, 1); }
  /// The same for each of many texts, which is quicker.
  virtual void emitKeys(std::span<const std::string_view> keys) {
    for (const std::string_view key : keys) emitKey(key);
  }
  /// Call it from `end`. If documents were mapped, some worker needed the path and none found it, the job fails and
  /// suggests the nearest name.
  virtual void reportPath(std::string_view path, bool found, bool needed) = 0;
  void reportPath(std::string_view path, bool found) { reportPath(path, found, true); }

  /// Takes whatever makes an `OwnedValue`, and braces for an object: `emit(key, {{"n", 1}})`.
  /// A repeated name has its last value.
  template <class K = std::initializer_list<FieldArgument>, class V = std::initializer_list<FieldArgument>>
  [[gnu::always_inline]] void operator()(const K& key, const V& value) {
    if constexpr (detail::Viewable<K> && std::same_as<V, std::initializer_list<FieldArgument>>) {
      if (room_.take(key, value)) return;
    } else if constexpr (detail::Viewable<K> && detail::Viewable<V>) {
      if (room_.take(key, Value(value))) return;
    }
    convertAndEmit(key, value);
  }
  template <class K = std::initializer_list<FieldArgument>>
  void operator()(const K& key) {
    detail::withValue(key, [&](Value only) {
      if (!room_.take(only, Value(1))) emitKey(only);
    });
  }

 protected:
  ~Emitter() = default;

  detail::EmitRoom room_;

 private:
  template <class K, class V>
  [[gnu::flatten]] void convertAndEmit(const K& key, const V& value) {
    detail::withValue(key, [&](Value first) { detail::withValue(value, [&](Value second) { emit(first, second); }); });
  }
};

}  // namespace mapfold
