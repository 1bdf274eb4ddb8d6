#include "pipeline/environment.hpp"

#include "query/mongo/operands.hpp"

namespace mapfold::pipeline {

Environment::Environment(Terms terms, Runtime& runtime) : runtime_(runtime), shared_{std::move(terms), runtime} {
  setting_.lacksInput = shared_.terms.lacksInput;
  const Value let = shared_.terms.let.isNull() ? Value() : view(shared_.terms.let);
  setting_.variables = setting_.with(let).variables;
  for (const Field& field : let.fields()) {
    Setting before = setting_;
    before.variables.resize(unbound_.size());
    setting_.variables[unbound_.size()]->constant = true;
    if (unbound_.emplace_back(before.compile(field.value)).paths() != PathSet()) {
      throw wrongValue(concat("the variable ", printable(field.name)), "one that reads no document", field.value);
    }
  }
  // Stages read constants while they are parsed, which is before JavaScript can run.
  if (shared_.scripts.empty()) bindConstants();
}

Environment::~Environment() {
  runtime_.threads = threads_;
  runtime_.enterWorker = enterWorker_;
}

void Environment::prepare() {
  shared_.scripts.prepare(runtime_, !shared_.terms.lenient, shared_.terms.onlyDoubles);
  if (!shared_.scripts.empty()) hold_.emplace(shared_.scripts);
  if (shared_.carriesState()) runtime_.threads = 1;
  bindConstants();
}

void Environment::bindConstants() {
  for (size_t i = 0; i < unbound_.size(); ++i)
    setting_.variables[i]->value = deepCopy(unbound_[i].evaluate(Document(nullptr), constants_), constants_);
  unbound_.clear();
}

}  // namespace mapfold::pipeline
