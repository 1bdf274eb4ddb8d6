#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "mapfold/document.hpp"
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

/// Takes a map functor's pairs. Both parts are copied before the call returns. A missing key is null.
class Emitter : public Context {
 public:
  virtual void emit(Value key, Value value) = 0;
  /// Call it from `end` for each path that the functor needs. If documents were mapped and no worker found the path,
  /// the job fails and suggests the nearest name.
  virtual void reportPath(std::string_view path, bool found) = 0;

  /// Takes whatever makes a `Value` or an `OwnedValue`, and braces for an object: `emit(key, {{"n", 1}})`.
  template <class K = std::initializer_list<Field>, class V = std::initializer_list<Field>>
  void operator()(const K& key, const V& value) {
    emit(view(asValue(key)), view(asValue(value)));
  }
  template <class K = std::initializer_list<Field>>
  void operator()(const K& key) {
    emit(view(asValue(key)), 1);
  }

 protected:
  ~Emitter() = default;

 private:
  template <class T>
  static auto asValue(const T& source) {
    static_assert(!std::same_as<T, char>, "a char would be emitted as a number: emit text.substr(at, 1)");
    if constexpr (std::same_as<T, std::initializer_list<Field>>) {
      return Value::objectOf({source.begin(), source.size()});
    } else if constexpr (std::convertible_to<const T&, Value> && !JsonDocument<T>) {
      return Value(source);
    } else {
      return OwnedValue(source);
    }
  }
};

/// What `Map`, `Reduce` and `Finalize` have in common.
struct FunctorInfo {
  /// Names the functor in errors. Until a job resolves it, the text that it was given as: "emit(sec, marks)".
  std::string text;
  /// `text` is JavaScript, even if it does not look like a function.
  bool javascript = false;
  /// The functor carries state between calls, so the whole job runs in order, on the calling thread.
  bool serial = false;
};

namespace detail {

// A hook with the wrong parameters must not be passed over in silence.
template <class F, class C>
void beginHook(F& functor, C& context) {
  if constexpr (requires { functor.begin(context); }) {
    functor.begin(context);
  } else if constexpr (requires { requires std::is_void_v<decltype(functor.begin())>; }) {
    functor.begin();
  } else {
    constexpr bool kHasHook = requires { &F::begin; };
    static_assert(!kHasHook, "begin takes nothing, a Context&, or in a map functor an Emitter&");
  }
}

template <class F, class C>
void endHook(F& functor, C& context) {
  if constexpr (requires { functor.end(context); }) {
    functor.end(context);
  } else if constexpr (requires { requires std::is_void_v<decltype(functor.end())>; }) {
    functor.end();
  } else {
    constexpr bool kHasHook = requires { &F::end; };
    static_assert(!kHasHook, "end takes nothing, a Context&, or in a map functor an Emitter&");
  }
}

}  // namespace detail

/// One worker's map functor. It is made, used and destroyed on one thread.
class Mapper {
 public:
  virtual ~Mapper() = default;
  virtual void begin(Emitter& /*emit*/) {}
  virtual void map(const Document& document, Emitter& emit) = 0;
  virtual void end(Emitter& /*emit*/) {}
  /// Must call `scan`, which makes all of this worker's calls to `map`. It is for an interpreter that is costly to
  /// enter.
  virtual void around(const std::function<void()>& scan) { scan(); }
};

/// The map step: a registered name with arguments, JavaScript, or a callable `(const Document&, Emitter&)`.
/// Each worker copies the callable, and calls its `begin(Emitter&)` and `end(Emitter&)` if it has them.
struct Map : FunctorInfo {
  Map() = default;
  Map(std::string call) { text = std::move(call); }
  Map(const char* call) { text = call; }
  template <std::invocable<const Document&, Emitter&> F>
  Map(F functor) : make([functor] { return std::make_unique<Adapter<F>>(functor); }) {}

  /// Makes one worker's mapper. Empty while only `text` is known.
  std::function<std::unique_ptr<Mapper>()> make;

 private:
  template <class F>
  struct Adapter final : Mapper {
    explicit Adapter(F source) : functor(std::move(source)) {}
    void begin(Emitter& emit) override { detail::beginHook(functor, emit); }
    void map(const Document& document, Emitter& emit) override { functor(document, emit); }
    void end(Emitter& emit) override { detail::endHook(functor, emit); }
    F functor;
  };
};

}  // namespace mapfold
