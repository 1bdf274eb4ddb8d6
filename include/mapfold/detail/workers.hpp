#pragma once

#include <functional>
#include <memory>
#include <span>

#include "mapfold/document.hpp"
#include "mapfold/emitter.hpp"
#include "mapfold/values.hpp"

/// Each worker's copy of a callable, without its type.
namespace mapfold::detail {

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

/// A batch of documents, in input order.
class Documents {
 public:
  /// Row `r` has its document in `fields[r * width]`.
  Documents(const Field* fields, size_t width, std::span<const uint8_t> rows, const Locator* locator,
            const uint64_t* marks, size_t& selectedRow)
      : fields_(fields), width_(width), rows_(rows), locator_(locator), marks_(marks), selectedRow_(&selectedRow) {}

  size_t size() const { return rows_.size(); }
  Document operator[](size_t index) const {
    return {fields_[rows_[index] * width_].value, locator_, marks_[rows_[index]]};
  }
  /// Names the document that the next emits, or an exception, belong to.
  void select(size_t index) const { *selectedRow_ = rows_[index]; }
  template <class Visit>
  void forEach(const Visit& visit) const {
    const Documents all = *this;  // a copy, which no emit can alias
    for (size_t index = 0; index < all.size(); ++index) {
      const Document document = all[index];
      all.select(index);
      visit(document);
    }
  }

 private:
  const Field* fields_;
  size_t width_;
  std::span<const uint8_t> rows_;
  const Locator* locator_;
  const uint64_t* marks_;
  size_t* selectedRow_;
};

/// One worker's map functor. It is made, used and destroyed on one thread.
class Mapper {
 public:
  virtual ~Mapper() = default;
  virtual void begin(Emitter& /*emit*/) {}
  virtual void mapBatch(const Documents& documents, Emitter& emit) = 0;
  virtual void end(Emitter& /*emit*/) {}
};

template <class F>
struct MapperOf final : Mapper {
  explicit MapperOf(F source) : functor(std::move(source)) {}
  void begin(Emitter& emit) override { beginHook(functor, emit); }
  void mapBatch(const Documents& documents, Emitter& emit) override {
    documents.forEach([&](const Document& document) { functor(document, emit); });
  }
  void end(Emitter& emit) override { endHook(functor, emit); }
  F functor;
};

/// One worker's list reducer or finalizer. It is made, used and destroyed on one thread.
template <class Input>
class KeyFunction {
 public:
  virtual ~KeyFunction() = default;
  virtual void begin(Context& /*context*/) {}
  virtual OwnedValue call(Value key, Input input, Context& context) = 0;
  /// What a reducer that emits has in place of `call`.
  virtual void emitAll(Value /*key*/, Input /*input*/, Emitter& /*emit*/) {}
  virtual void end(Context& /*context*/) {}
};
using ListReducer = KeyFunction<const Values&>;
using Finalizer = KeyFunction<Value>;

template <class F, class Input>
concept KeyCallable = std::invocable<F&, Value, Input> || std::invocable<F&, Value, Input, Context&>;

template <class F>
concept EmittingCallable = std::is_void_v<std::invoke_result_t<F&, Value, const Values&, Emitter&>>;

template <class F>
concept ListCallable = EmittingCallable<F> || KeyCallable<F, const Values&>;

template <class F, class Input, bool Emits = false>
struct KeyFunctionOf final : KeyFunction<Input> {
  explicit KeyFunctionOf(F source) : functor(std::move(source)) {}
  void begin(Context& context) override { beginHook(functor, context); }
  OwnedValue call([[maybe_unused]] Value key, [[maybe_unused]] Input input,
                  [[maybe_unused]] Context& context) override {
    if constexpr (Emits) {
      throw Error::usage("it emits any number of results, so it cannot stand where one value is needed");
    } else if constexpr (std::invocable<F&, Value, Input>) {
      return functor(key, input);
    } else {
      return functor(key, input, context);
    }
  }
  void emitAll([[maybe_unused]] Value key, [[maybe_unused]] Input input, [[maybe_unused]] Emitter& emit) override {
    if constexpr (Emits) functor(key, input, emit);
  }
  void end(Context& context) override { endHook(functor, context); }
  F functor;
};

/// Makes one worker's.
template <class Worker>
using Make = std::function<std::unique_ptr<Worker>()>;

}  // namespace mapfold::detail
