#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "mapfold/document.hpp"
#include "mapfold/map.hpp"

namespace mapfold {

/// A functor's arguments, compiled: `sec`, `labels[].name`, `{y: year(at)}`. It gives their values for each document.
/// It has scratch memory, so each worker needs its own copy, which a member of a functor gets.
class Selector {
 public:
  class State;

  explicit Selector(std::unique_ptr<State> state);
  Selector(const Selector& other);
  Selector(Selector&& other) noexcept;
  Selector& operator=(Selector other) noexcept;
  ~Selector();

  /// Calls `visit(std::span<const Value>)` with one value for each argument: once, or once for each element of the
  /// arrays that `[]` steps through. The values live until `visit` returns.
  template <class Visit>
  void forEach(const Document& document, Visit visit) {
    if (!unwinds_) {
      visit(select(document));
      return;
    }
    unwind(document, &visit, [](void* target, std::span<const Value> row) { (*static_cast<Visit*>(target))(row); });
  }

  /// The paths that it reads, for a functor to declare: {"marks", "user.login"}, or {"this"} for all.
  std::vector<std::string> paths() const;
  /// The number of arguments.
  size_t size() const;

  /// Call it from the functor's `end`, so that a misspelt path is an error: see `Emitter::reportPath`.
  void reportPaths(Emitter& emit) const;

 private:
  std::span<const Value> select(const Document& document);
  void unwind(const Document& document, void* target, void (*visit)(void*, std::span<const Value>));

  std::unique_ptr<State> state_;
  bool unwinds_ = false;
};

}  // namespace mapfold
