#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "engine/exec/runtime.hpp"
#include "engine/group/functors.hpp"
#include "mapfold/error.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

/// One thread's compiled function. It is made, used and destroyed on that thread.
class ScriptFunction {
 public:
  virtual ~ScriptFunction() = default;
  /// Gives `Type::Undefined` for no result. An exception becomes an `Error` that names the line, but not the function.
  virtual OwnedValue call(std::span<const Value> arguments) = 0;
  /// Call it after the last `call`. It throws if the calls changed an object that they share, unforeseen.
  virtual void end() = 0;
};

/// Functions that share their globals and JavaScript's part of the memory limit.
class ScriptFunctions {
 public:
  virtual ~ScriptFunctions() = default;
  /// Any thread may call it. A thread's first costs a few milliseconds, and so does the first after all its others are
  /// gone.
  virtual std::unique_ptr<ScriptFunction> compile(std::string_view name) const = 0;
  /// One call may leave something behind for another, so all must run in order, on one thread.
  virtual bool carriesState() const = 0;
  /// How many threads the memory limit has room for.
  virtual unsigned mostWorkers() const = 0;
};

/// JavaScript, which `mapfold::core` lacks. A syntax error is thrown at once. What these make must be destroyed on this
/// thread, before the runtime.
class ScriptLanguage {
 public:
  /// Throws a usage error if the program has none.
  static const ScriptLanguage& registered();
  /// Set before `main`.
  static inline const ScriptLanguage* instance = nullptr;

  /// Compiles each step that has `javascript` set and no factory, gives it one, and replaces its text by a short name.
  void (*bind)(Functors& functors, const Runtime& runtime);
  /// For functions outside a mapReduce job, such as those of `$function`. `texts` is an object with the source of each,
  /// under a name for messages other than "map". If `strict`, a plain integer is a number or a BigInt, and not a
  /// `NumberLong`. One whose name starts with "$where" gets its argument as `this` and `obj`, and gives a boolean.
  std::unique_ptr<ScriptFunctions> (*prepare)(Value texts, Value scope, const Runtime& runtime, bool strict,
                                              bool onlyDoubles);
};

inline const ScriptLanguage& ScriptLanguage::registered() {
  if (instance != nullptr) return *instance;
  throw Error::usage(
      "this program was built without JavaScript: use registered functors, or link mapfold::mapfold, built where "
      "SpiderMonkey (libmozjs-128-dev or libmozjs-102-dev) is installed");
}

}  // namespace mapfold
