#include "js/bridge/interpreter.hpp"

#include <js/CompilationAndEvaluation.h>
#include <js/Conversions.h>
#include <js/Date.h>
#include <js/Promise.h>
#include <js/SourceText.h>
#include <js/Stack.h>
#include <jsfriendapi.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <tuple>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "js/bridge/context.hpp"
#include "js/bridge/exporter.hpp"
#include "js/bridge/heap_watch.hpp"
#include "js/bridge/helpers.hpp"
#include "js/bridge/importer.hpp"
#include "js/bridge/modules.hpp"
#include "js/bridge/outbox.hpp"
#include "js/bridge/restore.hpp"

namespace mapfold::js {
namespace {

/// How often running code is asked to look at the clock and at its heap.
constexpr std::chrono::milliseconds kTick{10};
/// The file name of our own JavaScript, which error messages pass over.
constexpr const char* kOwnFile = "mapfold";

constexpr JSClass kGlobalClass = {"global", JSCLASS_GLOBAL_FLAGS, &JS::DefaultGlobalClassOps, nullptr, nullptr,
                                  nullptr};

JS::RealmOptions realmOptions() {
  JS::RealmOptions options;
  options.creationOptions().setPreserveJitCode(true);  // a collection would otherwise discard the compiled code
  // SpiderMonkey 128 needs one to pass to the hook of `watchClock`.
  [](auto& behaviors) {
    if constexpr (requires { behaviors.setReduceTimerPrecisionCallerType({}); })
      behaviors.setReduceTimerPrecisionCallerType({});
  }(options.behaviors());
  return options;
}

bool onInterrupt(JSContext* cx);
void onRejection(JSContext* cx, bool muted, JS::HandleObject promise, JS::PromiseRejectionHandlingState how, void*);

}  // namespace

class Interpreter::State {
 public:
  State(const Runtime& runtime, HeapBudget& budget, Integers integers, JSRuntime* parent)
      : context_(threadContext(parent, onInterrupt, onRejection)),
        cx_(context_.get()),
        family_(JS_GetParentRuntime(cx_)),
        runtime_(runtime),
        budget_(budget),
        global_(cx_, check(JS_NewGlobalObject(cx_, &kGlobalClass, nullptr, JS::FireOnNewGlobalHook, realmOptions()))),
        realm_(JS::GetObjectRealmOrNull(global_)),
        native_(cx_),
        functions_(cx_),
        rejected_(cx_) {
    const JSAutoRealm realm(cx_, global_);
    native_ = check(JS_NewPlainObject(cx_));
    boxes_.emplace(cx_);
    importer_.emplace(cx_, *boxes_, integers);
    exporter_.emplace(cx_, *boxes_, integers, 2 * budget.limit);  // a Value takes twice what JavaScript's does
    outbox_.emplace(cx_, *exporter_, native_);
    heap_.emplace(cx_, budget, runtime.interrupt);
    check(JS_InitReflectParse(cx_, global_));
    check(JS_DefineFunction(cx_, native_, "hold", enter<&State::hold>, 2, 0));
    check(JS_DefineFunction(cx_, native_, "nameLiterals", enter<&State::nameLiterals>, 1, 0));
    check(JS_DefineFunction(cx_, native_, "takeEmits", enter<&State::takeEmits>, 0, 0));
    check(JS_DefineFunction(cx_, native_, "takeResult", enter<&State::takeResult>, 0, 0));
    check(JS_DefineFunction(cx_, native_, "takeResults", enter<&State::takeResults>, 0, 0));
    check(JS_DefineFunction(cx_, native_, "evaluate", enter<&State::evaluate>, 2, 0));
    check(JS_DefineFunction(cx_, native_, "box", enter<&State::box>, 1, 0));
    check(JS_DefineFunction(cx_, native_, "boxedNumber", Boxes::number, 0, 0));
    watchClock();
    watchdog_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
    JS::SetRealmPrivate(realm_, this);
  }

  ~State() {
    JS::SetRealmPrivate(realm_, nullptr);
    if (context_.use_count() == 1) return;
    // Nothing else would collect a global that has stopped allocating, and a script may run thousands of jobs.
    outbox_.reset();
    importer_.reset();
    boxes_.reset();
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

  /// Each reading of the clock passes the hook by which browsers blur it. Its middle arguments vary with the version.
  static void watchClock() {
    static std::once_flag once;
    std::call_once(once, [] {
      JS::SetReduceMicrosecondTimePrecisionCallback([](double now, auto... rest) {
        if (const State* state = of(std::get<JSContext*>(std::tuple(rest...)))) state->runtime_.metChance = true;
        return now;
      });
    });
  }

  /// The way from C++ into JavaScript.
  template <class Body>
  auto run(Body body) {
    std::optional<JSAutoRealm> realm;
    if (::js::GetContextRealm(cx_) != realm_) realm.emplace(cx_, global_);
    ++calls_;
    const HeapWatch::Call call(*heap_);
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
        throw failure(Code::JsInterpreterFailure, std::string(exporter_->text(message.toString(), arena)));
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
    for (const Value argument : arguments) check(values.append(importer_->toJs(argument)));
    check(JS_CallFunctionName(cx_, native_, name, values, result));
  }

  /// `native.hold(value, depth)`
  void hold(const JS::CallArgs& call) {
    try {
      call.rval().setNumber(static_cast<uint32_t>(outbox_->hold(call[0], call[1].toInt32())));
    } catch (const Error& error) {
      raise(error.what());
    }
  }

  /// `native.nameLiterals(names)`
  void nameLiterals(const JS::CallArgs& call) {
    Arena arena;
    outbox_->nameLiterals(exporter_->fromJs(call.get(0), arena));
    call.rval().setUndefined();
  }

  /// `native.takeEmits(...tape)`
  void takeEmits(const JS::CallArgs& call) {
    outbox_->takeEmits(call.array(), *documents_, *emitter_);
    call.rval().setUndefined();
  }

  /// `native.takeResult(...tape)`
  void takeResult(const JS::CallArgs& call) {
    result_ = outbox_->takeResult(call.array());
    call.rval().setUndefined();
  }

  /// `native.takeResults(...tape)`. Gives whether there is room for more.
  void takeResults(const JS::CallArgs& call) {
    constexpr size_t kMostBytes = 256 << 10;
    outbox_->takeResults(call.array(), *resultArena_, *results_);
    call.rval().setBoolean(resultArena_->usedBytes() < kMostBytes);
  }

  /// `native.evaluate(source, file)`
  void evaluate(const JS::CallArgs& call) {
    Arena arena;
    const std::string file(call.hasDefined(1) ? exporter_->fromJs(call[1], arena).asString() : kOwnFile);
    evaluateText(exporter_->fromJs(call.get(0), arena).asString(), file.c_str(), call.rval());
  }

  /// `native.box(int32)`
  void box(const JS::CallArgs& call) {
    int32_t number = 0;
    check(JS::ToInt32(cx_, call.get(0), &number));
    call.rval().set(boxes_->box(number));
  }

  void callHost(const JS::CallArgs& call) {
    const HostFunction& function = hosts_[::js::GetFunctionNativeReserved(&call.callee(), 0).toInt32()];
    try {
      const Restore notEmitted(exporter_->sawUndefined, false);
      Arena arena;
      const std::span<Value> arguments = arena.allocateArray<Value>(call.length());
      for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = exporter_->fromJs(call[i], arena);
      const OwnedValue result = function(Value::arrayOf(arguments));
      // What `NumberDecimal` makes is never a BigInt.
      call.rval().set(result.type() == Type::Decimal ? boxes_->box(result) : importer_->toJs(result));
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
  std::optional<Boxes> boxes_;
  std::optional<Importer> importer_;
  std::optional<Exporter> exporter_;
  std::optional<Outbox> outbox_;
  std::optional<HeapWatch> heap_;
  std::deque<HostFunction> hosts_;

  /// Where the running call's results or emits go.
  OwnedValue result_;
  Arena* resultArena_ = nullptr;
  std::vector<Value>* results_ = nullptr;
  const Documents* documents_ = nullptr;
  Emitter* emitter_ = nullptr;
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

Interpreter::Interpreter(const Runtime& runtime, HeapBudget& budget, Integers integers, const Interpreter* parent) {
  try {
    state_ = std::make_unique<State>(runtime, budget, integers, parent != nullptr ? parent->state_->family_ : nullptr);
  } catch (const Pending&) {
    throw Error("JavaScript cannot start: out of memory");
  }
  for (auto& [name, function] : hostHelpers(runtime, [this] { return document(); })) define(name, std::move(function));
  for (const std::string_view module :
       {modules::types, modules::helpers, modules::errors, modules::asserts, modules::tape})
    load(module);
  state_->run([&] {
    state_->boxes_->connect(state_->native_);
    state_->importer_->connect(state_->native_);
  });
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
    Arena arena;
    return OwnedValue(state.exporter_->fromJs(result, arena));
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

OwnedValue Interpreter::call(Function function, std::span<const Value> arguments) {
  State& state = *state_;
  return state.run([&] {
    Importer::Stretch stretch(*state.importer_);
    for (const Value argument : arguments) state.importer_->put(argument);
    const JS::RootedValue count(state.cx_, JS::Int32Value(static_cast<int32_t>(arguments.size())));
    stretch.passTo(state.functions_[static_cast<size_t>(function)], count);
    return std::move(state.result_);
  });
}

void Interpreter::callSome(Function function, std::span<const BatchFunction::Call> calls, Arena& arena,
                           std::vector<Value>& results) {
  State& state = *state_;
  state.resultArena_ = &arena;
  state.results_ = &results;
  try {
    state.run([&] {
      Importer::Stretch stretch(*state.importer_);
      const size_t count = Importer::putSome(stretch, calls.size(), [&](size_t index) {
        state.importer_->put(calls[index].key);
        state.importer_->put(calls[index].input);
      });
      stretch.passTo(state.functions_[static_cast<size_t>(function)], JS::UndefinedHandleValue, count);
    });
  } catch (...) {
    if (state.outbox_->cells.end != 0) call("flushResults", {});
    throw;
  }
}

bool Interpreter::callMap(Function function, const Reads& reads, const Documents& documents, Emitter& emitter) {
  State& state = *state_;
  Outbox& outbox = *state.outbox_;
  state.documents_ = &documents;
  state.emitter_ = &emitter;
  state.exporter_->sawUndefined = false;
  try {
    state.run([&] {
      const Restore open(outbox.cells.mayEmit, 1);
      for (size_t next = 0; next < documents.size();) {
        outbox.cells.document = static_cast<int32_t>(next);
        next = state.importer_->passDocuments(state.functions_[static_cast<size_t>(function)], reads, documents, next);
      }
    });
  } catch (...) {
    const auto culprit = static_cast<size_t>(outbox.cells.document);
    documents.select(culprit);
    if (outbox.cells.end != 0) call("flush", {});  // what was emitted before may be at fault too, and comes first
    documents.select(culprit);
    throw;
  }
  return state.exporter_->sawUndefined;
}

Value Interpreter::document() const {
  const Outbox::Cells& cells = state_->outbox_->cells;
  return cells.mayEmit != 0 ? Value((*state_->documents_)[static_cast<size_t>(cells.document)]) : Value();
}

void Interpreter::inTurn(const std::function<void()>& work) {
  state_->run([&] {
    state_->heap_->awaitTurn();
    work();
  });
}

void Interpreter::noteGarbage(uint64_t bytes) {
  state_->run([&] { state_->heap_->noteGarbage(bytes); });
}

uint64_t Interpreter::keptBytes() {
  return state_->run([&] { return state_->heap_->keptBytes(); });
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

}  // namespace mapfold::js
