#pragma once

#include <functional>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "mapfold/accumulator.hpp"
#include "mapfold/map.hpp"

namespace mapfold {

/// All values of one key. They stay valid until the reducer returns, and can be read any number of times.
/// When they outgrow memory they lie in a temporary file, and iterating drops the pages already read.
class Values {
 public:
  /// The file behind values that outgrew memory.
  class Backing {
   public:
    virtual void dropPages() const = 0;

   protected:
    ~Backing() = default;
  };

  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Value;
    using difference_type = ptrdiff_t;
    using pointer = const Value*;
    using reference = const Value&;

    Iterator() = default;
    Iterator(const Value* at, const Values* owner) : at_(at), owner_(owner), untilDrop_(owner->dropEvery_) {}
    reference operator*() const { return *at_; }
    pointer operator->() const { return at_; }
    Iterator& operator++() {
      if (--untilDrop_ == 0) {
        owner_->backing_->dropPages();
        untilDrop_ = owner_->dropEvery_;
      }
      ++at_;
      return *this;
    }
    Iterator operator++(int) {
      Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator& other) const { return at_ == other.at_; }

   private:
    const Value* at_ = nullptr;
    const Values* owner_ = nullptr;
    size_t untilDrop_ = 0;
  };

  explicit Values(std::span<const Value> values) : values_(values) {}
  Values(std::span<const Value> values, const Backing& backing, size_t dropEvery)
      : values_(values), backing_(&backing), dropEvery_(dropEvery) {}

  size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  Iterator begin() const { return {values_.data(), this}; }
  Iterator end() const { return {values_.data() + values_.size(), this}; }
  Value operator[](size_t index) const { return index < size() ? values_[index] : Value(); }
  Value asArray() const { return Value::arrayOf(values_); }
  /// False when a copy of all values would break the memory limit.
  bool fitsInMemory() const { return backing_ == nullptr; }

 private:
  std::span<const Value> values_;
  const Backing* backing_ = nullptr;
  size_t dropEvery_ = SIZE_MAX;
};

/// One worker's list reducer or finalizer. It is made, used and destroyed on one thread.
template <class Input>
class KeyFunction {
 public:
  virtual ~KeyFunction() = default;
  virtual void begin(Context& /*context*/) {}
  virtual OwnedValue call(Value key, Input input, Context& context) = 0;
  virtual void end(Context& /*context*/) {}
};
using ListReducer = KeyFunction<const Values&>;
using Finalizer = KeyFunction<Value>;

namespace detail {

template <class F, class Input>
concept KeyCallable = std::invocable<F&, Value, Input> || std::invocable<F&, Value, Input, Context&>;

template <class F, class Input>
struct KeyFunctionOf final : KeyFunction<Input> {
  explicit KeyFunctionOf(F source) : functor(std::move(source)) {}
  void begin(Context& context) override { beginHook(functor, context); }
  OwnedValue call(Value key, Input input, [[maybe_unused]] Context& context) override {
    if constexpr (std::invocable<F&, Value, Input>) {
      return functor(key, input);
    } else {
      return functor(key, input, context);
    }
  }
  void end(Context& context) override { endHook(functor, context); }
  F functor;
};

template <class R>
struct Named {
  std::string name;
  R reduce;
};

}  // namespace detail

/// How a list reducer wants its values. The engine sorts, so all of these work past the memory limit.
enum class ValueOrder {
  Input,
  Any,       ///< The result does not depend on the order.
  Sorted,    ///< Ascending BSON order.
  Distinct,  ///< Sorted, with one of each set of equal values.
};

struct ListOptions {
  ValueOrder order = ValueOrder::Input;
  /// The reducer may also run on partial results, which saves memory. It needs `ValueOrder::Input`.
  bool combine = false;
  /// Sees each value as it is emitted, on any thread. False drops the value; an exception gets its file:line.
  std::function<bool(Value)> accept{};
  /// Joins two finished results for `Out::reduce`. By default, `ValueOrder::Input` reduces the two as a list.
  std::function<OwnedValue(Value stored, Value fresh)> resume{};
};

/// A list reducer, as the engine drives it.
struct ListReduce : ListOptions {
  /// Makes one worker's reducer.
  std::function<std::unique_ptr<ListReducer>()> make{};
};

/// The reduce step: a registered name with arguments, JavaScript, an `Accumulator`, or a list reducer.
///
/// A list reducer is a callable `(Value key, const Values& values)`, with a `Context&` after them if it wants one.
/// It runs once for each key, with all values. Each worker copies it, and calls its `begin(Context&)` and
/// `end(Context&)` if it has them.
struct Reduce : FunctorInfo {
  using Member = detail::Named<Reduce>;

  Reduce() = default;
  Reduce(std::string call) { text = std::move(call); }
  Reduce(const char* call) { text = call; }
  template <Accumulator A>
  Reduce(A prototype) : kind(std::make_shared<detail::StateTypeOf<A>>(std::move(prototype))) {}
  template <detail::KeyCallable<const Values&> F>
  Reduce(F functor, ListOptions options = {})
      : kind(ListReduce{std::move(options),
                        [functor] { return std::make_unique<detail::KeyFunctionOf<F, const Values&>>(functor); }}) {}

  /// Reduces objects field by field: `Reduce::fields({{"n", "count"}, {"mean", reducers::avg()}})`.
  static Reduce fields(std::vector<Member> members);

  /// The same reducer, over the selector's values: `sum(price * qty)`. They are read from the emitted value or, where
  /// only a key was emitted, from the document. Several arguments arrive as an array; with none, nothing changes.
  Reduce of(Selector values) const;
  /// The same reducer, run apart for each value of the selector's one argument. The result has a field for each.
  Reduce pivoted(Selector name) const;

  bool isMade() const { return kind.index() != 0; }
  // Each is null or empty for the other kinds.
  std::shared_ptr<const StateType> accumulator() const {
    const auto* type = std::get_if<std::shared_ptr<const StateType>>(&kind);
    return type != nullptr ? *type : nullptr;
  }
  const ListReduce* list() const { return std::get_if<ListReduce>(&kind); }
  ListReduce* list() { return std::get_if<ListReduce>(&kind); }
  std::span<const Member> members() const;
  std::span<Member> members();

  /// An accumulator, a list reducer or fields; or nothing, while only `text` is known.
  std::variant<std::monostate, std::shared_ptr<const StateType>, ListReduce, std::vector<Member>> kind;
  std::shared_ptr<const Selector> arguments;
  std::shared_ptr<const Selector> pivot;
  /// It is the built-in `count`, whose field the emitted objects need not have.
  bool countsEmits = false;
};

inline Reduce Reduce::fields(std::vector<Member> members) {
  Reduce reduce;
  reduce.kind = std::move(members);
  return reduce;
}

inline std::span<Reduce::Member> Reduce::members() {
  auto* all = std::get_if<std::vector<Member>>(&kind);
  return all != nullptr ? std::span(*all) : std::span<Member>();
}

inline std::span<const Reduce::Member> Reduce::members() const { return const_cast<Reduce&>(*this).members(); }

/// The optional last step: a registered name with arguments, JavaScript, or a callable `(Value key, Value reduced)`.
/// It takes a `Context&` and hooks as a list reducer does.
struct Finalize : FunctorInfo {
  Finalize() = default;
  Finalize(std::string call) { text = std::move(call); }
  Finalize(const char* call) { text = call; }
  template <detail::KeyCallable<Value> F>
  Finalize(F functor) : make([functor] { return std::make_unique<detail::KeyFunctionOf<F, Value>>(functor); }) {}

  /// Makes one worker's finalizer. Empty while only `text` is known, and for no finalize step.
  std::function<std::unique_ptr<Finalizer>()> make;
};

/// The built-in reducers. All but `count` skip null and missing values.
namespace reducers {

Reduce count();
/// Counts all but null, missing and false.
Reduce countValues();
Reduce sum();
Reduce min();
Reduce max();
Reduce avg();
Reduce stddev();
Reduce median();
Reduce percentile(double percent);
Reduce first();
Reduce last();
Reduce push();
Reduce set();
Reduce countDistinct();

// These take `[X, BY]`, and give the X of the least or greatest BY, or an array of the first `count`. Ties keep input
// order.
Reduce argMin();
Reduce argMax();
Reduce top(size_t count);
Reduce bottom(size_t count);

}  // namespace reducers
}  // namespace mapfold
