#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "mapfold/detail/added_call.hpp"
#include "mapfold/map.hpp"
#include "mapfold/reduce.hpp"
#include "mapfold/selector.hpp"

namespace mapfold {

/// What stands in the brackets of `name(...)`. Valid only while the factory runs.
class Arguments {
 public:
  struct State;

  explicit Arguments(const State& state) : state_(state) {}

  size_t size() const;
  /// Throws a usage error unless there are that many.
  void expect(size_t least, size_t most) const;
  /// The value of an argument that is a literal. Anything else is a usage error.
  OwnedValue constant(size_t index) const;
  /// A literal number from 0 to 100. Below 1 it could be meant as a fraction, so it must then be written as `0.5%`.
  double percent(size_t index) const;
  /// Compiles `count` arguments, or all, from `first` on.
  Selector select(size_t first = 0, size_t count = SIZE_MAX) const;
  /// An argument that names a reducer.
  Reduce reduce(size_t index) const;
  /// The job's `scope` option: an object, perhaps empty.
  Value scope() const;

 private:
  const State& state_;
};

/// One line of `mapfold functors`.
struct Help {
  Help(const char* word) : name(word) {}
  Help(std::string word, std::string line = {}, std::string call = {})
      : name(std::move(word)), summary(std::move(line)), example(std::move(call)) {}

  std::string name;
  std::string summary;
  std::string example;
};

/// Functors by name. Fill it before a job starts; then any number of jobs may share it.
///
/// Each `add` takes a functor, or a factory `(const Arguments&)` that returns one. A reducer that has no factory
/// takes one optional argument, as in `sum(marks)`. A name that its step already has is a usage error.
class Registry {
 public:
  template <class Functor>
  struct Entry {
    Help help;
    std::function<Functor(const Arguments&)> make;
  };

  struct CallEntry {
    Help help;
    std::shared_ptr<const detail::AddedCall> call;
  };

  /// One that `loadPlugin` has added so many entries from.
  struct Plugin {
    std::string path;
    size_t entries;
  };

  /// Starts with the built-in functors.
  Registry();

  template <class F>
  void addMap(Help help, F functor) {
    add(Entry<Map>{std::move(help), factory<Map>(std::move(functor))});
  }
  template <class F>
  void addReduce(Help help, F functor) {
    add(Entry<Reduce>{std::move(help), factory<Reduce>(std::move(functor))});
  }
  template <class F>
  void addFinalize(Help help, F functor) {
    add(Entry<Finalize>{std::move(help), factory<Finalize>(std::move(functor))});
  }
  /// Adds a call to expressions: a callable that takes a `Value` for each argument, null and missing ones too, or a
  /// `std::span<const Value>` of all. Workers share it, and its result must depend on its arguments alone.
  template <class F>
  void addCall(Help help, F callable) {
    add(CallEntry{std::move(help), std::make_shared<detail::AddedCall>(detail::AddedCall::of(std::move(callable)))});
  }

  /// Make the functor that a text such as "emit(sec, marks)" names.
  Map map(std::string_view call, Value scope = {}, std::string_view timezone = {}) const;
  Reduce reduce(std::string_view call, Value scope = {}, std::string_view timezone = {}) const;
  Finalize finalize(std::string_view call, Value scope = {}, std::string_view timezone = {}) const;

  const std::vector<Entry<Map>>& maps() const { return maps_; }
  const std::vector<Entry<Reduce>>& reduces() const { return reduces_; }
  const std::vector<Entry<Finalize>>& finalizes() const { return finalizes_; }
  const std::vector<CallEntry>& addedCalls() const { return addedCalls_; }
  /// The built-in calls, such as `year`.
  static std::vector<Help> calls();
  size_t size() const { return maps_.size() + reduces_.size() + finalizes_.size() + addedCalls_.size(); }

  /// A `Cache` knows their code by them.
  std::vector<Plugin> plugins;

 private:
  template <class Functor, class F>
  static std::function<Functor(const Arguments&)> factory(F source) {
    if constexpr (std::invocable<F&, const Arguments&>) {
      return source;
    } else {
      return [functor = Functor(std::move(source))](const Arguments& arguments) {
        if constexpr (std::same_as<Functor, Reduce>) {
          arguments.expect(0, 1);
          return functor.of(arguments.select());
        } else {
          arguments.expect(0, 0);
          return functor;
        }
      };
    }
  }
  void add(Entry<Map> entry);
  void add(Entry<Reduce> entry);
  void add(Entry<Finalize> entry);
  void add(CallEntry entry);

  std::vector<Entry<Map>> maps_;
  std::vector<Entry<Reduce>> reduces_;
  std::vector<Entry<Finalize>> finalizes_;
  std::vector<CallEntry> addedCalls_;
};

}  // namespace mapfold
