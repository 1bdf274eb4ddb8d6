#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mapfold/detail/workers.hpp"
#include "mapfold/document.hpp"
#include "mapfold/emitter.hpp"

namespace mapfold {

class Selector;

/// What `Map`, `Reduce` and `Finalize` have in common.
struct FunctorInfo {
  /// Names the functor in errors. Until a job resolves it, the text that it was given as: "emit(sec, marks)".
  std::string text;
  /// `text` is JavaScript, even if it does not look like a function.
  bool javascript = false;
  /// The functor carries state between calls, so the whole job runs in order, on the calling thread.
  bool serial = false;
};

/// The map step: a registered name with arguments, JavaScript, or a callable `(const Document&, Emitter&)`.
/// Each worker copies the callable, and calls its `begin(Emitter&)` and `end(Emitter&)` if it has them.
/// If it has `paths()`, that gives `Map::paths`.
class Map : public FunctorInfo {
 public:
  struct State;

  Map() = default;
  Map(std::string call) { text = std::move(call); }
  Map(const char* call) { text = call; }
  template <std::invocable<const Document&, Emitter&> F>
  Map(F functor) {
    hold([functor] { return std::make_unique<detail::MapperOf<F>>(functor); });
    if constexpr (requires { functor.paths(); }) paths = functor.paths();
  }

  /// Emits the selector's one or two arguments. The engine takes them apart, and runs them a column at a time.
  static Map emitting(Selector keyAndValue);

  /// All that the functor reads, such as `user.login`. No other value is built, and to ask for one is an error.
  /// None: whole documents.
  std::optional<std::vector<std::string>> paths;

 private:
  void hold(detail::Make<detail::Mapper> make);

  std::shared_ptr<const State> state_;
};

/// A map functor that declares its paths, which makes it faster: `reads({"sec", "marks"}, functor)`. A path that no
/// document has is an error, unless it is written as "coalesce(path, null)".
Map reads(std::initializer_list<std::string> paths, Map map);

}  // namespace mapfold
