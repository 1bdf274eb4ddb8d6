#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "engine/exec/runtime.hpp"
#include "mapfold/value.hpp"

/// JavaScript functions outside a mapReduce job, such as those of `$function` and `$accumulator`.
namespace mapfold::js {

/// One thread's compiled function. It is made, used and destroyed on that thread.
class Callable {
 public:
  virtual ~Callable() = default;
  /// Gives `Type::Undefined` for no result. An exception becomes an `Error` that names the line, but not the function.
  virtual OwnedValue call(std::span<const Value> arguments) = 0;
  /// Call it after the last `call`. It throws if the calls changed an object that they share, unforeseen.
  virtual void end() = 0;
};

/// Functions that share their globals and JavaScript's part of the memory limit.
class Functions {
 public:
  virtual ~Functions() = default;
  /// Any thread may call it. A thread's first costs a few milliseconds, and so does the first after all its others are
  /// gone.
  virtual std::unique_ptr<Callable> compile(std::string_view name) const = 0;
  /// One call may leave something behind for another, so all must run in order, on one thread.
  virtual bool carriesState() const = 0;
  /// How many threads the memory limit has room for.
  virtual unsigned mostWorkers() const = 0;
};

/// `texts` is an object with the source of each function, under a name for messages other than "map". If `strict`, a
/// plain integer is a number or a BigInt, and not a `NumberLong`. A syntax error is thrown at once, and so is the
/// refusal of a build without JavaScript.
///
/// The result must be destroyed on this thread, after its callables and before the runtime.
std::unique_ptr<Functions> prepareFunctions(Value texts, const Runtime& runtime, bool strict);

}  // namespace mapfold::js
