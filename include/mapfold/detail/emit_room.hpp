#pragma once

#include <array>
#include <span>
#include <string_view>

#include "mapfold/value.hpp"

namespace mapfold::detail {

/// The engine's batch of emits, as far as a map's own code fills it. An emit with a short key and with numbers then
/// costs no call, and the names of its fields are known as it is compiled. It takes nothing unless the engine opens it.
struct EmitRoom {
  struct Key {
    static constexpr size_t kMostBytes = 16;

    Value value;
    std::array<char, kMostBytes> text;
    alignas(sizeof(Value)) size_t row;  // so that the keys are a column of values
  };
  struct Column {
    std::string_view name;
    Value* values;
  };

  /// False if the emit has to go the long way.
  [[gnu::always_inline]] bool take(Value key, Value value) { return isSelfContained(value) && add(key, value); }

  [[gnu::always_inline]] bool take(Value key, std::initializer_list<FieldArgument> fields) {
    if (fields.size() != columns.size() || fields.size() == 0 || count >= end) return false;
    const Column* const wanted = columns.data();
    const size_t place = count;
#pragma GCC unroll 8
    for (size_t i = 0; i < fields.size(); ++i) {
      const Field& field = fields.begin()[i];
      if (!sameText(wanted[i].name, field.name) || !isSelfContained(field.value)) return false;
      wanted[i].values[place] = field.value;
    }
    return add(key, Value::fromBits(Type::Object));
  }

  size_t count = 0;
  size_t end = 0;
  /// That of the document which is being mapped.
  size_t row = 0;
  Key* keys = nullptr;
  /// An object is empty here, and has its fields in `columns`.
  Value* values = nullptr;
  std::span<const Column> columns;

 private:
  [[gnu::always_inline]] static bool isSelfContained(Value value) { return value.bytes().empty() && !value.isObject(); }

  [[gnu::always_inline]] bool add(Value key, Value value) {
    const size_t place = count;
    if (place >= end) return false;
    Key& kept = keys[place];
    if (key.isString()) {
      const std::string_view text = key.bytes();
      if (text.empty() || text.size() > Key::kMostBytes) return false;
      copyText(kept.text.data(), text);
      kept.value = std::string_view(kept.text.data(), text.size());
    } else {
      if (!key.isInteger()) return false;
      kept.value = key;
    }
    kept.row = row;
    values[place] = value;
    count = place + 1;
    return true;
  }

  /// To read past a text, within its page, saves a branch on its size.
  __attribute__((no_sanitize("address", "thread"))) static void copyText(char* to, std::string_view text) {
    using Bytes [[gnu::vector_size(Key::kMostBytes), gnu::may_alias, gnu::aligned(1)]] = char;
    constexpr uintptr_t kPage = 4096;
    const char* from = text.data();
    asm("" : "+r"(from));  // or the compiler would warn of a short literal's bounds
    if (reinterpret_cast<uintptr_t>(from) % kPage > kPage - sizeof(Bytes)) [[unlikely]] {
      __builtin_memcpy(to, from, text.size());
    } else {
      *reinterpret_cast<Bytes*>(to) = *reinterpret_cast<const Bytes*>(from);
    }
  }
};

}  // namespace mapfold::detail
