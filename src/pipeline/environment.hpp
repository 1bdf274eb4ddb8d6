#pragma once

#include <optional>

#include "pipeline/setting.hpp"

namespace mapfold::pipeline {

/// What the expressions of one job or command refer to: the variables of `let`, JavaScript, chance and the clock.
/// Compile all of them, and then call `prepare`. It is destroyed after them, on the thread that made it.
class Environment {
 public:
  /// A malformed `let` is a usage error.
  Environment(Terms terms, Runtime& runtime);
  Environment(const Environment&) = delete;
  /// Gives the runtime back as it was.
  ~Environment();

  const Setting& setting() const { return setting_; }
  const ExprEnvironment& expressions() const { return expressions_; }
  /// It may lower the runtime's threads.
  void prepare();
  /// For `Plan::carriesState`. Parts of a job that ran apart would each have their own clock, too.
  bool carriesState() const { return shared_.carriesState() || shared_.readsClock; }

 private:
  void bindConstants();

  Runtime& runtime_;
  const unsigned threads_ = runtime_.threads;
  const decltype(Runtime::enterWorker) enterWorker_ = runtime_.enterWorker;
  Shared shared_;
  Setting setting_{shared_};
  const ExprEnvironment expressions_ = setting_.environment();
  /// Those of `let` that have no value yet.
  std::vector<Expr> unbound_;
  Arena constants_;
  /// For calls on this thread, outside a pass.
  std::optional<Scripts::Hold> hold_;
};

}  // namespace mapfold::pipeline
