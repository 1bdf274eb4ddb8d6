#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "engine/runtime.hpp"
#include "mapfold/map.hpp"

/// The adapter. Only the files behind it know SpiderMonkey: interpreter.cpp, context, converter and heap_watch.
namespace mapfold::js {

/// The memory that the interpreters of one job share.
struct HeapBudget {
  explicit HeapBudget(const Runtime& runtime);

  uint64_t limit;
  /// An interpreter that stays under this is never the one to blame.
  uint64_t share;
  /// What the interpreters held after their last collections.
  std::atomic<uint64_t> live = 0;
};

/// Thrown by a host function to end the running code. Unlike an `Error`, no JavaScript `catch` sees it.
struct Exit {
  int status;
};

/// One JavaScript global with MongoDB's types and helpers, and with no files, network or processes. It is made, used
/// and destroyed on one thread, where it may nest inside a call of another.
///
/// Our own JavaScript comes as modules: each is a function of one object, `native`, which scripts never see. C++ puts
/// host functions on it, and modules put there what C++ calls. An uncaught exception becomes an `Error` with its line.
class Interpreter {
 public:
  class State;
  enum class Function : size_t {};
  using HostFunction = std::function<OwnedValue(Value arguments)>;

  /// With a `parent`, which may be on another thread and must outlive it, it starts several times sooner.
  Interpreter(const Runtime& runtime, HeapBudget& budget, const Interpreter* parent = nullptr);
  ~Interpreter();

  void define(const char* name, HostFunction function);
  void load(std::string_view module);

  /// Calls `native[name]`.
  OwnedValue call(const char* name, std::initializer_list<Value> arguments);
  /// Calls `native[name]`, and keeps the function that it returns.
  Function make(const char* name, std::initializer_list<Value> arguments);
  OwnedValue call(Function function, Value key, Value value);
  /// The arguments are parts of `document`. While the function runs, `emit` leads to `emitter`.
  void callMap(Function function, Value document, std::span<const Value> arguments, Emitter& emitter);
  /// What map is running on. Missing outside it.
  Value document() const;
  /// Runs `work` from within a JavaScript call. The calls that it makes are then nested ones, and SpiderMonkey reads
  /// the clock twice only for an outermost call.
  void stayInside(const std::function<void()>& work);

  /// Runs what promises have left to do. A rejection that nothing handled is thrown.
  void settlePromises();
  void collectGarbage();

 private:
  std::unique_ptr<State> state_;
};

}  // namespace mapfold::js
