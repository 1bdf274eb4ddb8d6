#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "mapfold/accumulator.hpp"
#include "mapfold/detail/state_type.hpp"
#include "mapfold/map.hpp"
#include "mapfold/values.hpp"

namespace mapfold {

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

/// The reduce step: a registered name with arguments, JavaScript, an `Accumulator`, or a list reducer.
///
/// A list reducer is a callable `(Value key, const Values& values)`, with a `Context&` after them if it wants one.
/// It runs once for each key, with all values. Each worker copies it, and calls its `begin(Context&)` and
/// `end(Context&)` if it has them.
///
/// With an `Emitter&` as its third parameter, it returns nothing and emits any number of results. They stream in its
/// order, key after key, and each is finalized by itself. Such a reducer cannot be part of another.
class Reduce : public FunctorInfo {
 public:
  struct State;
  struct Member;

  Reduce() = default;
  Reduce(std::string call) { text = std::move(call); }
  Reduce(const char* call) { text = call; }
  template <Accumulator A>
  Reduce(A prototype) {
    hold(std::make_shared<detail::StateTypeOf<A>>(std::move(prototype)));
  }
  template <detail::ListCallable F>
  Reduce(F functor, ListOptions options = {}) {
    using Worker = detail::KeyFunctionOf<F, const Values&, detail::EmittingCallable<F>>;
    hold([functor] { return std::make_unique<Worker>(functor); }, std::move(options), detail::EmittingCallable<F>);
  }

  /// Reduces objects field by field: `Reduce::fields({{"n", "count"}, {"mean", reducers::avg()}})`.
  static Reduce fields(std::vector<Member> members);

  /// The same reducer, over the selector's values: `sum(price * qty)`. They are read from the emitted value or, where
  /// only a key was emitted, from the document. Several arguments arrive as an array; with none, nothing changes.
  Reduce of(Selector values) const;
  /// The same reducer, run apart for each value of the selector's one argument. The result has a field for each.
  Reduce pivoted(Selector name) const;

 private:
  void hold(std::shared_ptr<const detail::StateType> accumulator);
  void hold(detail::Make<detail::ListReducer> make, ListOptions options, bool emits);

  std::shared_ptr<const State> state_;
};

struct Reduce::Member {
  std::string name;
  Reduce reduce;
};

/// The optional last step: a registered name with arguments, JavaScript, or a callable `(Value key, Value reduced)`.
/// It takes a `Context&` and hooks as a list reducer does.
class Finalize : public FunctorInfo {
 public:
  struct State;

  Finalize() = default;
  Finalize(std::string call) { text = std::move(call); }
  Finalize(const char* call) { text = call; }
  template <detail::KeyCallable<Value> F>
  Finalize(F functor) {
    hold([functor] { return std::make_unique<detail::KeyFunctionOf<F, Value>>(functor); });
  }

 private:
  void hold(detail::Make<detail::Finalizer> make);

  std::shared_ptr<const State> state_;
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
