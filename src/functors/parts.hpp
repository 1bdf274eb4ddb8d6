#pragma once

#include <optional>

#include "mapfold/reduce.hpp"

/// What `Map`, `Reduce` and `Finalize` hold. All of it is empty while only their text is known.
namespace mapfold {

using detail::Documents;
using detail::Finalizer;
using detail::KeyFunction;
using detail::ListReducer;
using detail::Mapper;
using detail::StateStorage;
using detail::StateType;
using detail::StateTypeOf;

struct Map::State {
  static auto& in(auto& map) { return map.state_; }
  bool isMade() const { return make || emitted != nullptr; }

  // One of these two is set.
  detail::Make<Mapper> make;
  std::shared_ptr<const Selector> emitted;
  /// Each of `Map::paths` must be in some document.
  bool checksPaths = false;
};

struct ListReduce : ListOptions {
  detail::Make<ListReducer> make{};
  /// It has `emitAll` in place of `call`.
  bool emits = false;
};

struct Reduce::State {
  static auto& in(auto& reduce) { return reduce.state_; }
  bool isMade() const { return accumulator != nullptr || list || byFields; }
  bool emits() const { return list && list->emits; }

  // One of these three is set.
  std::shared_ptr<const StateType> accumulator;
  std::optional<ListReduce> list;
  bool byFields = false;

  std::vector<Member> members;
  std::shared_ptr<const Selector> arguments;
  std::shared_ptr<const Selector> pivot;
  /// If set, the result is its one argument, for the object of the members' results. They all read what it reads.
  std::shared_ptr<const Selector> calculation;
  /// It is the built-in `count`, whose field the emitted objects need not have.
  bool countsEmits = false;
  /// It is the built-in `count_distinct`, whose values need not be gathered.
  bool countsDistinct = false;
  /// The accumulator is one of ours, and needs no `Trial`.
  bool trusted = false;
};

struct Finalize::State {
  static auto& in(auto& finalize) { return finalize.state_; }

  detail::Make<Finalizer> make;
};

/// They last until the functor and all its copies are changed or destroyed.
template <std::derived_from<FunctorInfo> Functor>
const auto& partsOf(const Functor& functor) {
  using State = typename Functor::State;
  static const State* const kEmpty = new State();  // never destroyed: a job may run while the process exits
  const auto& held = State::in(functor);
  return held != nullptr ? *held : *kEmpty;
}

/// A map or a reducer is there, as an object or as text.
inline bool isGiven(const auto& functor) { return partsOf(functor).isMade() || !functor.text.empty(); }

/// Copies of the functor stay as they are. Use the result before the next is made.
template <std::derived_from<FunctorInfo> Functor>
auto& changeParts(Functor& functor) {
  const auto own = std::make_shared<typename Functor::State>(partsOf(functor));
  Functor::State::in(functor) = own;
  return *own;
}

}  // namespace mapfold
