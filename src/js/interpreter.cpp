#include "js/interpreter.hpp"

#include <js/CompilationAndEvaluation.h>
#include <js/Conversions.h>
#include <js/Promise.h>
#include <js/SourceText.h>
#include <js/Stack.h>
#include <jsfriendapi.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "base/text.hpp"
#include "js/context.hpp"
#include "js/converter.hpp"
#include "js/heap_watch.hpp"
#include "js/helpers.hpp"

namespace mapfold::js {
namespace {

/// How often running code is asked to look at the clock and at its heap.
constexpr std::chrono::milliseconds kTick{10};
/// The file name of our own JavaScript, which error messages pass over.
constexpr const char* kOwnFile = "mapfold";

constexpr JSClass kGlobalClass = {"global", JSCLASS_GLOBAL_FLAGS, &JS::DefaultGlobalClassOps, nullptr, nullptr,
                                  nullptr};

bool onInterrupt(JSContext* cx);
void onRejection(JSContext* cx, bool muted, JS::HandleObject promise, JS::PromiseRejectionHandlingState how, void*);

}  // namespace

class Interpreter::State {
 public:
  State(const Runtime& runtime, HeapBudget& budget, JSRuntime* parent)
      : context_(threadContext(parent, onInterrupt, onRejection)),
        cx_(context_.get()),
        family_(JS_GetParentRuntime(cx_)),
        runtime_(runtime),
        budget_(budget),
        global_(cx_,
                check(JS_NewGlobalObject(cx_, &kGlobalClass, nullptr, JS::FireOnNewGlobalHook, JS::RealmOptions()))),
        realm_(JS::GetObjectRealmOrNull(global_)),
        native_(cx_),
        functions_(cx_),
        rejected_(cx_) {
    const JSAutoRealm realm(cx_, global_);
    converter_.emplace(cx_, 2 * budget.limit);  // a Value takes twice what JavaScript's does
    heap_.emplace(cx_, budget);
    native_ = check(JS_NewPlainObject(cx_));
    check(JS_InitReflectParse(cx_, global_));
    check(JS_DefineFunction(cx_, native_, "emit", enter<&State::emit>, 2, 0));
    check(JS_DefineFunction(cx_, native_, "evaluate", enter<&State::evaluate>, 2, 0));
    check(JS_DefineFunction(cx_, native_, "work", enter<&State::work>, 0, 0));
    check(JS_DefineFunction(cx_, native_, "box", enter<&State::box>, 1, 0));
    check(JS_DefineFunction(cx_, native_, "boxedNumber", Converter::boxedNumber, 0, 0));
    watchdog_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
    JS::SetRealmPrivate(realm_, this);
  }

  ~State() {
    JS::SetRealmPrivate(realm_, nullptr);
    if (context_.use_count() == 1) return;
    // Nothing else would collect a global that has stopped allocating, and a script may run thousands of jobs.
    converter_.reset();
    heap_.reset();
    functions_.clear();
    rejected_.clear();
    global_ = native_ = nullptr;
    JS_GC(cx_);
  }

  static State* of(JSContext* cx) {
    JS::Realm* realm = ::js::GetContextRealm(cx);
    return realm != nullptr ? static_cast<State*>(JS::GetRealmPrivate(realm)) : nullptr;
  }

  /// False ends the running code.
  bool tick() {
    return guard([this] {
      runtime_.interrupt.check();
      heap_->enforce(std::exchange(callsAtLastTick_, calls_) == calls_);
    });
  }

  void noteRejection(JSObject* promise, bool handled) {
    if (handled) {
      rejected_.eraseIfEqual(promise);
    } else if (!rejected_.append(promise)) {
      fatal_ = std::make_exception_ptr(outOfMemory(budget_));
    }
  }

 private:
  friend class Interpreter;

  /// The way from C++ into JavaScript.
  template <class Body>
  auto run(Body body) {
    std::optional<JSAutoRealm> realm;
    if (::js::GetContextRealm(cx_) != realm_) realm.emplace(cx_, global_);
    ++calls_;
    try {
      return body();
    } catch (const Pending&) {
      fail();
    }
  }

  /// The way back. No C++ exception may pass through SpiderMonkey's frames: one that gets here ends the running code,
  /// past any `catch` in it, and `run` throws it again.
  template <class Body>
  bool guard(Body body) {
    try {
      body();
      return true;
    } catch (const Pending&) {
      return false;
    } catch (...) {
      fatal_ = std::current_exception();
      return false;
    }
  }

  template <void (State::*Method)(const JS::CallArgs&)>
  static bool enter(JSContext* cx, unsigned count, JS::Value* stack) {
    State& state = *of(cx);
    return state.guard([&] { (state.*Method)(JS::CallArgsFromVp(count, stack)); });
  }

  /// Throws a JavaScript Error from the calling line.
  [[noreturn]] void raise(const char* message) {
    JS_ReportErrorUTF8(cx_, "%s", isUtf8(message) ? message : printable(message).c_str());
    throw Pending();
  }

  [[noreturn]] void fail() {
    if (fatal_) {
      JS_ClearPendingException(cx_);
      std::rethrow_exception(std::exchange(fatal_, nullptr));
    }
    if (JS_IsThrowingOutOfMemory(cx_)) {
      JS_ClearPendingException(cx_);
      throw outOfMemory(budget_);
    }
    JS::ExceptionStack thrown(cx_);
    JS::RootedString stack(cx_);
    JS::RootedValueArray<2> arguments(cx_);
    JS::RootedValue message(cx_);
    if (JS_IsExceptionPending(cx_) && JS::StealPendingExceptionStack(cx_, &thrown) &&
        JS::BuildStackString(cx_, nullptr, thrown.stack(), &stack)) {
      arguments[0].set(thrown.exception());
      arguments[1].setString(stack);
      if (JS_CallFunctionName(cx_, native_, "explain", arguments, &message) && message.isString()) {
        Arena arena;
        throw Error(std::string(converter_->text(message.toString(), arena)));
      }
    }
    JS_ClearPendingException(cx_);
    if (fatal_) fail();
    throw Error("JavaScript threw a value that cannot be shown");
  }

  void evaluateText(std::string_view text, const char* file, JS::MutableHandleValue result) {
    JS::CompileOptions options(cx_);
    options.setFileAndLine(file, 1);
    JS::SourceText<mozilla::Utf8Unit> source;
    check(source.init(cx_, text.data(), text.size(), JS::SourceOwnership::Borrowed));
    check(JS::Evaluate(cx_, options, source, result));
  }

  void callNative(const char* name, std::initializer_list<Value> arguments, JS::MutableHandleValue result) {
    JS::RootedValueVector values(cx_);
    for (const Value argument : arguments) check(values.append(converter_->toJs(argument)));
    check(JS_CallFunctionName(cx_, native_, name, values, result));
  }

  OwnedValue copyOut(JS::HandleValue value) {
    result_.reset();
    return converter_->fromJs(value, result_);
  }

  void emit(const JS::CallArgs& call) {
    if (emitter_ == nullptr) raise("emit can be called only by map, and not from a getter of what it emits");
    if (call.length() != 2) raise("emit takes two arguments, a key and a value");
    Value key;
    Value value;
    {
      const Emitting paused(*this, nullptr);
      pair_.reset();
      try {
        key = converter_->fromJs(call[0], pair_);
        value = converter_->fromJs(call[1], pair_);
      } catch (const Error& error) {
        raise(error.what());
      }
    }
    emitter_->emit(key.isNull() ? Value(nullptr) : key, value);
    call.rval().setUndefined();
  }

  /// `native.evaluate(source, file)`
  void evaluate(const JS::CallArgs& call) {
    Arena arena;
    const std::string file(call.hasDefined(1) ? converter_->fromJs(call[1], arena).asString() : kOwnFile);
    evaluateText(converter_->fromJs(call.get(0), arena).asString(), file.c_str(), call.rval());
  }

  /// `native.box(int32)`
  void box(const JS::CallArgs& call) {
    int32_t number = 0;
    check(JS::ToInt32(cx_, call.get(0), &number));
    call.rval().set(converter_->box(number));
  }

  void work(const JS::CallArgs& call) {
    (*work_)();
    call.rval().setUndefined();
  }

  void callHost(const JS::CallArgs& call) {
    const HostFunction& function = hosts_[::js::GetFunctionNativeReserved(&call.callee(), 0).toInt32()];
    try {
      Arena arena;
      const std::span<Value> arguments = arena.allocateArray<Value>(call.length());
      for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = converter_->fromJs(call[i], arena);
      call.rval().set(converter_->toJs(view(function(Value::arrayOf(arguments)))));
    } catch (const Error& error) {
      runtime_.interrupt.check();
      raise(error.what());
    }
  }

  // An urgent request also breaks into a regular expression, which starts over and soon gives up. So only the end of
  // the job is urgent.
  void watch(const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any wake;
    std::unique_lock lock(mutex);
    while (!wake.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); })) {
      (runtime_.interrupt.requested() ? JS_RequestInterruptCallback : JS_RequestInterruptCallbackCanWait)(cx_);
    }
  }

  class Emitting {
   public:
    Emitting(State& state, Emitter* emitter) : state_(state), before_(std::exchange(state.emitter_, emitter)) {}
    ~Emitting() { state_.emitter_ = before_; }

   private:
    State& state_;
    Emitter* before_;
  };

  std::shared_ptr<JSContext> context_;
  JSContext* cx_;
  JSRuntime* family_;
  const Runtime& runtime_;
  HeapBudget& budget_;

  JS::PersistentRootedObject global_;
  JS::Realm* realm_;
  JS::PersistentRootedObject native_;
  JS::PersistentRootedVector<JS::Value> functions_;
  JS::PersistentRootedVector<JSObject*> rejected_;
  std::optional<Converter> converter_;
  std::optional<HeapWatch> heap_;
  std::deque<HostFunction> hosts_;

  Arena pair_;
  Arena result_;
  Emitter* emitter_ = nullptr;
  Value document_;
  const std::function<void()>* work_ = nullptr;
  std::exception_ptr fatal_;
  uint64_t calls_ = 0;
  uint64_t callsAtLastTick_ = 0;
  std::jthread watchdog_;
};

namespace {

bool onInterrupt(JSContext* cx) {
  Interpreter::State* state = Interpreter::State::of(cx);
  return state == nullptr || state->tick();
}

void onRejection(JSContext* cx, bool /*muted*/, JS::HandleObject promise, JS::PromiseRejectionHandlingState how,
                 void* /*data*/) {
  Interpreter::State::of(cx)->noteRejection(promise, how == JS::PromiseRejectionHandlingState::Handled);
}

}  // namespace

Interpreter::Interpreter(const Runtime& runtime, HeapBudget& budget, const Interpreter* parent) {
  try {
    state_ = std::make_unique<State>(runtime, budget, parent != nullptr ? parent->state_->family_ : nullptr);
  } catch (const Pending&) {
    throw Error("JavaScript cannot start: out of memory");
  }
  installHelpers(*this, runtime);
  state_->run([&] { state_->converter_->connect(state_->native_); });
}

Interpreter::~Interpreter() = default;

void Interpreter::define(const char* name, HostFunction function) {
  State& state = *state_;
  state.run([&] {
    JSFunction* defined =
        check(::js::DefineFunctionWithReserved(state.cx_, state.native_, name, State::enter<&State::callHost>, 0, 0));
    ::js::SetFunctionNativeReserved(JS_GetFunctionObject(defined), 0, JS::Int32Value(state.hosts_.size()));
    state.hosts_.push_back(std::move(function));
  });
}

void Interpreter::load(std::string_view module) {
  State& state = *state_;
  state.run([&] {
    JS::RootedValue function(state.cx_);
    state.evaluateText(module, kOwnFile, &function);
    const JS::RootedValue native(state.cx_, JS::ObjectValue(*state.native_));
    check(JS::Call(state.cx_, JS::UndefinedHandleValue, function, JS::HandleValueArray(native), &function));
  });
}

OwnedValue Interpreter::call(const char* name, std::initializer_list<Value> arguments) {
  State& state = *state_;
  return state.run([&] {
    JS::RootedValue result(state.cx_);
    state.callNative(name, arguments, &result);
    return state.copyOut(result);
  });
}

Interpreter::Function Interpreter::make(const char* name, std::initializer_list<Value> arguments) {
  State& state = *state_;
  return state.run([&] {
    JS::RootedValue result(state.cx_);
    state.callNative(name, arguments, &result);
    check(state.functions_.append(result));
    return Function{state.functions_.length() - 1};
  });
}

OwnedValue Interpreter::call(Function function, Value key, Value value) {
  State& state = *state_;
  return state.run([&] {
    const State::Emitting paused(state, nullptr);  // a combiner runs inside a map's `emit`
    JS::RootedValueArray<2> arguments(state.cx_);
    arguments[0].set(state.converter_->toJs(key));
    const auto convert = [&] { arguments[1].set(state.converter_->toJs(value)); };
    // Building an object is a call too.
    constexpr size_t kManyObjects = 8;
    value.size() >= kManyObjects&& value[0].isObject() ? stayInside(convert) : convert();
    JS::RootedValue result(state.cx_, state.functions_[static_cast<size_t>(function)]);
    check(JS::Call(state.cx_, JS::UndefinedHandleValue, result, arguments, &result));
    return state.copyOut(result);
  });
}

void Interpreter::callMap(Function function, Value document, std::span<const Value> arguments, Emitter& emitter) {
  State& state = *state_;
  state.run([&] {
    const State::Emitting emitting(state, &emitter);
    state.document_ = document;
    JS::RootedValueVector values(state.cx_);
    check(values.reserve(arguments.size()));
    for (const Value argument : arguments) values.infallibleAppend(state.converter_->toJs(argument));
    JS::RootedValue result(state.cx_, state.functions_[static_cast<size_t>(function)]);
    check(JS::Call(state.cx_, JS::UndefinedHandleValue, result, values, &result));
  });
}

Value Interpreter::document() const { return state_->emitter_ != nullptr ? state_->document_ : Value(); }

void Interpreter::stayInside(const std::function<void()>& work) {
  state_->work_ = &work;
  call("inside", {});
}

void Interpreter::settlePromises() {
  State& state = *state_;
  state.run([&] {
    ::js::RunJobs(state.cx_);
    check(!state.fatal_);
    if (state.rejected_.empty()) return;
    const JS::RootedValue reason(state.cx_, JS::GetPromiseResult(state.rejected_[0]));
    JS_SetPendingException(state.cx_, reason);
    throw Pending();
  });
}

void Interpreter::collectGarbage() {
  state_->run([&] { state_->heap_->collect(); });
}

}  // namespace mapfold::js
