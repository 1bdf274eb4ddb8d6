#include "js/job.hpp"
#include "js/language.hpp"

namespace mapfold::js {
namespace {

class CompiledFunction final : public ScriptFunction {
 public:
  CompiledFunction(const std::shared_ptr<Job>& job, std::string_view name)
      : worker_(job), function_(worker_.interpreter->make("compile", {job->step(name)})) {}

  OwnedValue call(std::span<const Value> arguments) override { return worker_.interpreter->call(function_, arguments); }
  void end() override { worker_.checkSharedObjects(); }

 private:
  Worker worker_;
  Interpreter::Function function_;
};

class JobFunctions final : public ScriptFunctions {
 public:
  JobFunctions(Value texts, Value scope, const Runtime& runtime, Integers integers)
      : job_(std::make_shared<Job>(runtime, texts, scope, integers)) {}

  std::unique_ptr<ScriptFunction> compile(std::string_view name) const override {
    return std::make_unique<CompiledFunction>(job_, name);
  }
  bool carriesState() const override { return job_->carriesState(); }
  unsigned mostWorkers() const override { return job_->budget().workers; }

 private:
  std::shared_ptr<Job> job_;
};

}  // namespace

std::unique_ptr<ScriptFunctions> prepareFunctions(Value texts, Value scope, const Runtime& runtime, bool strict,
                                                  bool onlyDoubles) {
  return std::make_unique<JobFunctions>(texts, scope, runtime, integersFor(strict, onlyDoubles));
}

}  // namespace mapfold::js
