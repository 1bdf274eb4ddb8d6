#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>

#include "engine/exec/runtime.hpp"
#include "engine/group/batch_function.hpp"
#include "functors/parts.hpp"
#include "js/bridge/terms.hpp"

/// The adapter. Only the files behind it know SpiderMonkey.
namespace mapfold::js {

class Reads;

/// One JavaScript global with MongoDB's types and helpers, and with no files, network or processes. It is made, used
/// and destroyed on one thread, where it may nest inside a call of another.
///
/// Our own JavaScript comes as modules: each is a function of one object, `native`, which scripts never see. C++ puts
/// host functions on it, and modules put there what C++ calls. An uncaught exception becomes an `Error` with its line.
class Interpreter {
 public:
  class State;
  enum class Function : size_t {};

  /// With a `parent`, which may be on another thread and must outlive it, it starts several times sooner.
  Interpreter(const Runtime& runtime, HeapBudget& budget, Integers integers = Integers::Mongo,
              const Interpreter* parent = nullptr);
  ~Interpreter();

  void define(const char* name, HostFunction function);
  void load(std::string_view module);

  /// Calls `native[name]`.
  OwnedValue call(const char* name, std::initializer_list<Value> arguments);
  /// Calls `native[name]`, and keeps the function that it returns.
  Function make(const char* name, std::initializer_list<Value> arguments);
  /// For a function of tape.js's `callable`.
  OwnedValue call(Function function, std::span<const Value> arguments);
  /// For such a function too: as `BatchFunction::callSome`.
  void callSome(Function function, std::span<const BatchFunction::Call> calls, Arena& arena,
                std::vector<Value>& results);
  /// For a function of tape.js's `mapLoop`, with the same `reads`. Gives whether it emitted `undefined` or NaN.
  bool callMap(Function function, const Reads& reads, const Documents& documents, Emitter& emitter);
  /// What map is running on. Missing outside it.
  Value document() const;

  /// Runs `work`, which needs more than this interpreter's share of the heap, when no other does such work.
  void inTurn(const std::function<void()>& work);
  /// Says that a large argument is no longer in use, so that such are collected sooner than SpiderMonkey would.
  void noteGarbage(uint64_t bytes);
  /// About what it holds for good.
  uint64_t keptBytes();
  /// Runs what promises have left to do. A rejection that nothing handled is thrown.
  void settlePromises();

 private:
  std::unique_ptr<State> state_;
};

}  // namespace mapfold::js
