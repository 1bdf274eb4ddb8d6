#pragma once

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "mapfold/accumulator.hpp"

namespace mapfold {

class Sum;

/// An accumulator without its type. Its loops are compiled with it, so this has to be in a header.
namespace detail {

/// One value for each row of a batch, at equal distances. With a stride of zero, all rows have the same one.
struct ValueColumn {
  const Value* first = nullptr;
  size_t stride = 1;

  const Value& operator[](size_t row) const { return first[row * stride]; }
};

/// A batch of values on their way into states.
struct Additions {
  size_t count = 0;
  /// Each value's state is `offset` bytes after its entry here.
  void* const* states = nullptr;
  size_t offset = 0;
  ValueColumn values;
  /// That of the first value. The others follow it.
  Position position;
  const Locator* locator = nullptr;
  const uint64_t* marks = nullptr;
};

/// How the engine keeps states of one type. It is shared by all workers; states are not.
class StateStorage {
 public:
  virtual ~StateStorage() = default;

  /// States are aligned to 8 bytes.
  virtual size_t size() const = 0;
  /// A state may be moved with `memcpy`. Only the copy is then destroyed.
  virtual bool relocatable() const = 0;
  virtual void construct(void* state) const = 0;
  virtual void destroy(void* state) const = 0;
  virtual size_t heapBytes(const void* state) const = 0;
  virtual void merge(void* state, void* other) const = 0;
  virtual OwnedValue save(const void* state) const = 0;
  /// Into a state that was just constructed.
  virtual void load(void* state, Value saved) const = 0;
};

/// How the engine drives an accumulator.
class StateType : public StateStorage {
 public:
  virtual bool ordered() const = 0;
  virtual bool approximate() const = 0;
  virtual bool resumable() const = 0;
  /// False if `save` throws.
  virtual bool savable() const = 0;
  /// Returns the growth of the states' heap memory. If it throws, `failed` is the value at fault.
  virtual ptrdiff_t add(const Additions& additions, size_t& failed) const = 0;
  virtual OwnedValue finish(void* state, Value key) const = 0;
  virtual OwnedValue resume(Value stored, Value fresh) const = 0;
};

template <Accumulator A>
class StateTypeOf final : public StateType {
  static_assert(alignof(A) <= 8, "an accumulator may be aligned to 8 bytes at most");
  static constexpr bool kSaves = requires(A state, Value saved) { state.load(saved), state.save(); };
  static constexpr bool kResumes = requires(const A state, Value value) { state.resume(value, value); };
  // A member with the wrong form must not be passed over in silence.
  static constexpr bool kHasHalf = requires { &A::save; }
  || requires { &A::load; };
  static_assert(kSaves || !kHasHalf, "an accumulator needs both save() const and load(Value), or neither");
  static constexpr bool kCounts = requires(const A state) { state.heapBytes(); };
  static constexpr bool kMayCount = requires { &A::heapBytes; };
  static_assert(kCounts || !kMayCount, "heapBytes() must be const");

 public:
  explicit StateTypeOf(A prototype) : prototype_(std::move(prototype)) {}

  size_t size() const override { return sizeof(A); }
  bool ordered() const override {
    return requires { requires A::ordered; };
  }
  bool approximate() const override {
    return requires { requires A::approximate; };
  }
  bool relocatable() const override {
    // What `Sum` says of itself does not hold for a larger class that inherits it.
    if constexpr (std::is_base_of_v<Sum, A>) return sizeof(A) == 2 * sizeof(int64_t);
    return std::is_trivially_copyable_v<A> || requires { requires A::relocatable; };
  }
  bool resumable() const override { return kResumes; }
  bool savable() const override { return kSaves || std::is_trivially_copyable_v<A>; }
  void construct(void* state) const override { new (state) A(prototype_); }
  void destroy(void* state) const override { of(state).~A(); }
  void merge(void* state, void* other) const override { of(state).merge(of(other)); }

  ptrdiff_t add(const Additions& additions, size_t& failed) const override {
    const Additions all = additions;  // a copy, which no state can alias
    ptrdiff_t growth = 0;
    size_t i = 0;
    if (all.count == 0) return 0;
    // Where a load waits for the addresses of all earlier stores, those must be known well ahead.
    const auto stateAt = [&all](size_t index) { return all.states[std::min(index, all.count - 1)]; };
    void* next = stateAt(0);
    void* afterNext = stateAt(1);
    try {
      for (; i < all.count; ++i) {
        A& state = of(static_cast<char*>(std::exchange(next, std::exchange(afterNext, stateAt(i + 2)))) + all.offset);
        growth -= static_cast<ptrdiff_t>(heapBytes(&state));
        if constexpr (requires { state.add(Value(), Origin()); }) {
          state.add(all.values[i], Origin{{all.position.piece, all.position.emit + i}, all.locator, all.marks[i]});
        } else {
          state.add(all.values[i]);
        }
        growth += static_cast<ptrdiff_t>(heapBytes(&state));
      }
    } catch (...) {
      failed = i;
      throw;
    }
    return growth;
  }

  size_t heapBytes([[maybe_unused]] const void* state) const override {
    if constexpr (kCounts) {
      return static_cast<const A*>(state)->heapBytes();
    } else {
      return 0;
    }
  }

  OwnedValue finish(void* state, [[maybe_unused]] Value key) const override {
    if constexpr (requires { of(state).finish(key); }) {
      return of(state).finish(key);
    } else {
      return of(state).finish();
    }
  }

  OwnedValue save(const void* state) const override {
    if constexpr (kSaves) {
      return static_cast<const A*>(state)->save();
    } else if constexpr (std::is_trivially_copyable_v<A>) {
      return OwnedValue::borrowing(Value::fromBytes(Type::Binary, {static_cast<const char*>(state), sizeof(A)}));
    } else {
      throw Error("its states have to leave memory, but it has no save() and load(Value): add them, or raise --memory");
    }
  }

  void load(void* state, Value saved) const override {
    if constexpr (kSaves) {
      of(state).load(saved);
    } else {
      if (!std::is_trivially_copyable_v<A> || saved.type() != Type::Binary || saved.size() != sizeof(A)) {
        throw Error("a saved state belongs to another reducer");
      }
      std::memcpy(state, saved.bytes().data(), sizeof(A));
    }
  }

  OwnedValue resume([[maybe_unused]] Value stored, [[maybe_unused]] Value fresh) const override {
    if constexpr (kResumes) {
      return prototype_.resume(stored, fresh);
    } else {
      throw Error("it has no resume(stored, fresh)");
    }
  }

 private:
  static A& of(void* state) { return *static_cast<A*>(state); }

  A prototype_;
};

}  // namespace detail
}  // namespace mapfold
