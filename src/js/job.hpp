#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>

#include "js/bridge/interpreter.hpp"

namespace mapfold::js {

/// Functions that share a scope and a heap budget, and the interpreters that run them. The last owner must let go of
/// it on the thread that made it.
class Job {
 public:
  /// `texts` has the source of each function, by name. A syntax error is thrown at once.
  Job(const Runtime& runtime, Value texts, Value scope, Integers integers);

  /// What analysis.js found.
  Value plan() const { return plan_; }
  /// What job.js compiles. Missing if there is no such function.
  Value step(std::string_view name) const { return plan_["steps"][name]; }
  /// Whether some call may leave something behind for another.
  bool carriesState() const { return plan_["stateful"].size() != 0; }
  bool carriesState(std::string_view name) const;
  const HeapBudget& budget() const { return budget_; }

  /// All functions on one thread share an interpreter, so they see the same globals.
  std::shared_ptr<Interpreter> interpreter();

 private:
  void prepare(Interpreter& interpreter) const;

  const Runtime& runtime_;
  OwnedValue scope_;
  Integers integers_;
  OwnedValue plan_;
  HeapBudget budget_;
  std::shared_ptr<Interpreter> home_;
  std::mutex mutex_;
  std::map<std::thread::id, std::weak_ptr<Interpreter>> interpreters_;
};

/// One thread's hold on a job.
struct Worker {
  explicit Worker(std::shared_ptr<Job> shared) : job(std::move(shared)), interpreter(job->interpreter()) {}

  /// Throws if the calls so far have changed what they share, which the analysis did not foresee.
  void checkSharedObjects() const;

  std::shared_ptr<Job> job;
  std::shared_ptr<Interpreter> interpreter;
};

}  // namespace mapfold::js
