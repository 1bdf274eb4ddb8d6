#include "js/bind.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "base/text.hpp"
#include "js/helpers.hpp"
#include "js/slices.hpp"

namespace mapfold::js {
namespace {

/// What the workers of one job share.
class Job {
 public:
  Job(const Runtime& runtime, Value texts, Value scope)
      : runtime_(runtime), scope_(scope.isObject() ? scope : Value::objectOf({})), budget_(runtime) {
    home_ = std::make_shared<Interpreter>(runtime_, budget_);
    home_->load(modules::job);
    home_->load(modules::analysis);
    plan_ = home_->call("plan", {texts, scope_});
    if (plan_["refusal"].exists()) throw Error::usage(std::string(plan_["refusal"].asString()));
    home_->call("start", {scope_, plan_});
    interpreters_[std::this_thread::get_id()] = home_;
  }

  /// What analysis.js found.
  Value plan() const { return plan_; }
  bool carriesState(std::string_view step) const {
    return std::ranges::count(plan_["stateful"].elements(), Value(step)) != 0;
  }

  /// All steps on one thread share an interpreter, so they see the same globals.
  std::shared_ptr<Interpreter> interpreter() {
    std::unique_lock lock(mutex_);
    std::weak_ptr<Interpreter>& known = interpreters_[std::this_thread::get_id()];
    lock.unlock();
    if (auto shared = known.lock()) return shared;
    auto fresh = std::make_shared<Interpreter>(runtime_, budget_, home_.get());
    fresh->load(modules::job);
    fresh->call("start", {scope_, plan_});
    known = fresh;
    return fresh;
  }

  /// The most that the values of one call to reduce may take. The rest of the heap is for what reduce makes of them.
  size_t valueBytes() const { return budget_.limit / 4; }
  /// Keys with more than one worker's part of that take turns, so that threads do not decide what gets sliced.
  std::unique_lock<std::mutex> turnFor(size_t bytes) {
    return bytes > valueBytes() / runtime_.threads ? std::unique_lock(largeKey_) : std::unique_lock<std::mutex>();
  }

 private:
  const Runtime& runtime_;
  OwnedValue scope_;
  OwnedValue plan_;
  HeapBudget budget_;
  std::shared_ptr<Interpreter> home_;
  std::mutex mutex_;
  std::map<std::thread::id, std::weak_ptr<Interpreter>> interpreters_;
  std::mutex largeKey_;
};

/// One worker's hold on a job.
struct Worker {
  explicit Worker(std::shared_ptr<Job> shared) : job(std::move(shared)), interpreter(job->interpreter()) {}

  void checkSharedObjects() const {
    const OwnedValue changed = interpreter->call("findChange", {});
    if (changed.isNull()) return;
    throw Error(concat("the JavaScript changed ", printable(changed.asString()),
                       ", which all of its calls share. If an object is indexed by words such as \"constructor\", make "
                       "it with Object.create(null). If the change is meant, start a function with \"use serial\";"));
  }

  std::shared_ptr<Job> job;
  std::shared_ptr<Interpreter> interpreter;
};

/// Picks the parts of a document that map reads, as the arguments that `compileMap` in job.js expects: one for a part
/// that is read whole, and two for one that is only stepped through. These are its value if it is no object, and
/// whether it is one.
class Projection {
 public:
  explicit Projection(Value reads) { addParts(reads); }

  std::span<const Value> pick(Value document) {
    values_[0] = document;
    for (const Lookup& lookup : lookups_) values_[lookup.to] = values_[lookup.from][lookup.name];
    for (const size_t at : steppedThrough_) {
      values_[at + 1] = values_[at].isObject();
      if (values_[at].isObject()) values_[at] = Value();
    }
    return values_;
  }

 private:
  struct Lookup {
    size_t from;
    std::string name;
    size_t to;
  };

  void addParts(Value reads) {
    const size_t at = values_.size();
    values_.resize(at + (reads.isNull() ? 1 : 2));
    if (!reads.isNull()) steppedThrough_.push_back(at);
    for (const Value field : reads.elements()) {
      lookups_.push_back({at, std::string(field["name"].asString()), values_.size()});
      addParts(field["reads"]);
    }
  }

  std::vector<Lookup> lookups_;
  std::vector<size_t> steppedThrough_;
  std::vector<Value> values_;
};

class ScriptMapper final : public Mapper {
 public:
  explicit ScriptMapper(const std::shared_ptr<Job>& job)
      : worker_(job),
        projection_(job->plan()["reads"]),
        function_(worker_.interpreter->make("compileMap", {job->plan()["map"], job->plan()["reads"]})) {}

  void map(const Document& document, Emitter& emit) override {
    worker_.interpreter->callMap(function_, document, projection_.pick(document), emit);
  }
  void around(const std::function<void()>& scan) override { worker_.interpreter->stayInside(scan); }
  void end(Emitter& /*emit*/) override { worker_.checkSharedObjects(); }

 private:
  Worker worker_;
  Projection projection_;
  Interpreter::Function function_;
};

/// Reduce or finalize.
template <class Input>
class ScriptKeyFunction : public KeyFunction<Input> {
 public:
  ScriptKeyFunction(const std::shared_ptr<Job>& job, std::string_view step)
      : worker_(job), function_(worker_.interpreter->make("compile", {job->plan()[step]})) {}

  void end(Context& /*context*/) final { worker_.checkSharedObjects(); }

 protected:
  /// A function that returns nothing gives null.
  OwnedValue run(Value key, Value input) {
    OwnedValue result = worker_.interpreter->call(function_, key, input);
    if (result.isNull()) return nullptr;
    return result;
  }

  Worker worker_;
  Interpreter::Function function_;
};

class ScriptReducer final : public ScriptKeyFunction<const Values&> {
 public:
  explicit ScriptReducer(const std::shared_ptr<Job>& job) : ScriptKeyFunction(job, "reduce") {}

  OwnedValue call(Value key, const Values& values, Context& /*context*/) override {
    Job& job = *worker_.job;
    size_t bytes = 0;
    for (const Value value : values) bytes += heapBytesOf(value);
    const std::unique_lock turn = job.turnFor(bytes);
    OwnedValue result = bytes <= job.valueBytes() ? run(key, values.asArray()) : slice(key, values);
    if (turn) worker_.interpreter->collectGarbage();
    return result;
  }

 private:
  OwnedValue slice(Value key, const Values& values) {
    if (worker_.job->carriesState("reduce")) {
      throw cannotSlice(values.size(), "reduce may change variables that outlive it, so it must run only once");
    }
    return reduceInSlices(values, worker_.job->valueBytes(),
                          [&](std::span<const Value> part) { return run(key, Value::arrayOf(part)); });
  }
};

class ScriptFinalizer final : public ScriptKeyFunction<Value> {
 public:
  explicit ScriptFinalizer(const std::shared_ptr<Job>& job) : ScriptKeyFunction(job, "finalize") {}

  OwnedValue call(Value key, Value reduced, Context& /*context*/) override { return run(key, reduced); }
};

}  // namespace

void bind(Functors& functors, const Runtime& runtime) {
  auto& [map, reduce, finalize, scope] = functors;
  std::vector<Field> texts;
  if (map.javascript && !map.make) texts.push_back({"map", map.text});
  if (reduce.javascript && !reduce.makeList) texts.push_back({"reduce", reduce.text});
  if (finalize.javascript && !finalize.make) texts.push_back({"finalize", finalize.text});
  const auto job = std::make_shared<Job>(runtime, Value::objectOf(texts), scope);

  const auto adopt = [&job](std::string_view step, FunctorInfo& info) {
    if (!job->plan()[step].exists()) return false;
    info.text = "function";
    // A step that only reads the state must keep to the order too.
    info.serial = info.serial || job->plan()["stateful"].size() != 0;
    return true;
  };
  if (adopt("map", map)) map.make = [job] { return std::make_unique<ScriptMapper>(job); };
  if (adopt("reduce", reduce)) reduce.makeList = [job] { return std::make_unique<ScriptReducer>(job); };
  if (adopt("finalize", finalize)) finalize.make = [job] { return std::make_unique<ScriptFinalizer>(job); };
}

}  // namespace mapfold::js
