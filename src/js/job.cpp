#include "js/job.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"
#include "js/bridge/modules.hpp"
#include "value/spelt.hpp"

namespace mapfold::js {

Job::Job(const Runtime& runtime, Value texts, Value scope, Integers integers)
    : runtime_(runtime), scope_(scope.isObject() ? scope : Value::objectOf({})), integers_(integers), budget_(runtime) {
  home_ = std::make_shared<Interpreter>(runtime_, budget_, integers_);
  prepare(*home_);
  home_->load(modules::forms);
  home_->load(modules::analysis);
  plan_ = home_->call("plan", {texts, scope_});
  if (plan_["refusal"].exists()) throw Error::usage(std::string(plan_["refusal"].asString()));
  home_->call("start", {scope_, plan_});
  budget_.shareOut(home_->keptBytes());
  interpreters_[std::this_thread::get_id()] = home_;
}

void Job::prepare(Interpreter& interpreter) const {
  interpreter.load(modules::job);
  const Strictness& strictness = runtime_.strictness;
  if (strictness.on) interpreter.define("spellsNumber", [](Value arguments) { return Spelt(arguments[0]).isNumber(); });
  // What was written for MongoDB has the process's zone, as it does there.
  if (integers_ != Integers::Plain) return;
  const auto inZone = [&zone = strictness.zone](int64_t (TimeZone::*convert)(int64_t) const) {
    return [&zone, convert](Value arguments) { return static_cast<double>((zone.*convert)(arguments[0].asInt())); };
  };
  interpreter.define("offsetAt", inZone(&TimeZone::offsetAt));
  interpreter.define("toUtc", inZone(&TimeZone::toUtc));
  interpreter.load(modules::zone);
  interpreter.call("useZone", {strictness.zone.isUtc()});
}

bool Job::carriesState(std::string_view name) const {
  return std::ranges::count(plan_["stateful"].elements(), Value(name)) != 0;
}

std::shared_ptr<Interpreter> Job::interpreter() {
  std::unique_lock lock(mutex_);
  std::weak_ptr<Interpreter>& known = interpreters_[std::this_thread::get_id()];
  lock.unlock();
  if (auto shared = known.lock()) return shared;
  auto fresh = std::make_shared<Interpreter>(runtime_, budget_, integers_, home_.get());
  prepare(*fresh);
  fresh->call("start", {scope_, plan_});
  known = fresh;
  return fresh;
}

void Worker::checkSharedObjects() const {
  const OwnedValue changed = interpreter->call("findChange", {});
  if (changed.isNull()) return;
  throw Error(concat("the JavaScript changed ", printable(changed.asString()),
                     ", which all of its calls share. If an object is indexed by words such as \"constructor\", make "
                     "it with Object.create(null). If the change is meant, start a function with \"use serial\";"));
}

}  // namespace mapfold::js
