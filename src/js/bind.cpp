#include <algorithm>
#include <array>
#include <vector>

#include "js/bridge/reads.hpp"
#include "js/job.hpp"
#include "js/language.hpp"
#include "js/slices.hpp"

namespace mapfold::js {
namespace {

class ScriptMapper final : public Mapper {
 public:
  ScriptMapper(const std::shared_ptr<Job>& job, bool strict)
      : worker_(job),
        reads_(job->plan()["reads"]),
        named_(strict ? job->plan()["named"] : Value()),
        function_(worker_.interpreter->make("compileMap", {job->step("map"), job->plan()["reads"]})) {}

  void mapBatch(const Documents& documents, Emitter& emit) override {
    for (size_t i = 0; i < documents.size() && !named_.allFound(); ++i) named_.search(documents[i]);
    emittedUndefined_ |= worker_.interpreter->callMap(function_, reads_, documents, emit);
  }

  void end(Emitter& emit) override {
    worker_.checkSharedObjects();
    named_.forEach([&](std::string_view path, bool found) { emit.reportPath(path, found, emittedUndefined_); });
  }

 private:
  Worker worker_;
  Reads reads_;
  NamedPaths named_;
  Interpreter::Function function_;
  bool emittedUndefined_ = false;
};

/// Reduce or finalize.
template <class Input>
class ScriptKeyFunction : public KeyFunction<Input>, public BatchFunction {
 public:
  ScriptKeyFunction(const std::shared_ptr<Job>& job, std::string_view step)
      : worker_(job), function_(worker_.interpreter->make("compile", {job->step(step)})) {}

  void callSome(std::span<const Call> calls, Arena& arena, std::vector<Value>& results) final {
    worker_.interpreter->callSome(function_, calls, arena, results);
  }
  void end(Context& /*context*/) final { worker_.checkSharedObjects(); }

 protected:
  /// A function that returns nothing gives null.
  OwnedValue run(Value key, Value input) {
    OwnedValue result = worker_.interpreter->call(function_, std::array{key, input});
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
    // The rest of the heap is for what reduce makes of its values.
    const HeapBudget& budget = worker_.job->budget();
    const size_t room = budget.limit / 4;
    size_t bytes = 0;
    for (const Value value : values) bytes += heapBytesOf(value);
    if (bytes <= budget.share / 4) {
      OwnedValue result = run(key, values.asArray());
      if (bytes > kLargeList) worker_.interpreter->noteGarbage(bytes);
      return result;
    }
    // Large keys take turns, so that threads do not decide what gets sliced.
    OwnedValue result;
    worker_.interpreter->inTurn(
        [&] { result = bytes <= room ? run(key, values.asArray()) : slice(key, values, room); });
    return result;
  }

 private:
  /// A smaller one dies young, at no cost.
  static constexpr size_t kLargeList = 256 << 10;

  OwnedValue slice(Value key, const Values& values, size_t room) {
    if (worker_.job->carriesState("reduce")) {
      throw cannotSlice(values.size(), "reduce may change variables that outlive it, so it must run only once");
    }
    return reduceInSlices(values, room, [&](std::span<const Value> part) { return run(key, Value::arrayOf(part)); });
  }
};

class ScriptFinalizer final : public ScriptKeyFunction<Value> {
 public:
  explicit ScriptFinalizer(const std::shared_ptr<Job>& job) : ScriptKeyFunction(job, "finalize") {}

  OwnedValue call(Value key, Value reduced, Context& /*context*/) override { return run(key, reduced); }
};

}  // namespace

void bind(Functors& functors, const Runtime& runtime) {
  Map& map = functors.map;
  Reduce& reduce = functors.reduce;
  Finalize& finalize = functors.finalize;
  std::vector<Field> texts;
  if (map.javascript && !partsOf(map).make) texts.push_back({"map", map.text});
  if (reduce.javascript && !partsOf(reduce).isMade()) texts.push_back({"reduce", reduce.text});
  if (finalize.javascript && !partsOf(finalize).make) texts.push_back({"finalize", finalize.text});
  const bool strict = functors.strict;
  const auto job =
      std::make_shared<Job>(runtime, Value::objectOf(texts), functors.scope, integersFor(strict, functors.onlyDoubles));
  functors.mostWorkers = std::min<size_t>(functors.mostWorkers, job->budget().workers);

  const auto adopt = [&job](std::string_view step, FunctorInfo& info) {
    if (!job->step(step).exists()) return false;
    info.text = "function";
    // A step that only reads the state must keep to the order too.
    info.serial = info.serial || job->carriesState();
    return true;
  };
  if (adopt("map", map)) {
    Map::State& parts = changeParts(map);
    parts.checksPaths = false;
    parts.make = [job, strict] { return std::make_unique<ScriptMapper>(job, strict); };
    map.paths = Reads(job->plan()["reads"]).paths();
  }
  if (adopt("reduce", reduce))
    changeParts(reduce).list = ListReduce{ListOptions(), [job] { return std::make_unique<ScriptReducer>(job); }};
  if (adopt("finalize", finalize))
    changeParts(finalize).make = [job] { return std::make_unique<ScriptFinalizer>(job); };
}

/// The build names it to the linker, since nothing calls it.
extern "C" [[gnu::constructor(101)]] void mapfoldRegisterJavaScript() {
  static constexpr ScriptLanguage kJavaScript{bind, prepareFunctions};
  ScriptLanguage::instance = &kJavaScript;
}

}  // namespace mapfold::js
