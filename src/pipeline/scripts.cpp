#include "pipeline/scripts.hpp"

#include <algorithm>

namespace mapfold::pipeline {

struct Scripts::Hold::Compiled {
  const Scripts* scripts;
  std::vector<std::unique_ptr<ScriptFunction>> callables;
};

Scripts::Hold::Hold(const Scripts& scripts) {
  thread_local std::weak_ptr<Compiled> latest;
  compiled_ = latest.lock();
  if (compiled_ != nullptr && compiled_->scripts == &scripts) return;
  latest = compiled_ = std::make_shared<Compiled>(Compiled{&scripts, {}});
  compiled_->callables.resize(scripts.names_.size());
}

OwnedValue Scripts::Hold::call(size_t function, std::span<const Value> arguments) {
  const Scripts& scripts = *compiled_->scripts;
  std::unique_ptr<ScriptFunction>& callable = compiled_->callables[function];
  if (callable == nullptr) callable = scripts.functions_->compile(scripts.names_[function]);
  return callable->call(arguments);
}

void Scripts::Hold::end() {
  for (const auto& callable : compiled_->callables) {
    if (callable != nullptr) callable->end();
  }
}

size_t Scripts::add(std::string_view role, std::string_view text) {
  const auto number = static_cast<size_t>(std::ranges::find(texts_, text) - texts_.begin());
  if (number != texts_.size()) return number;
  const bool taken = std::ranges::count(names_, role) != 0;
  names_.push_back(concat(role, taken ? concat(" (function ", number + 1, ')') : ""));
  texts_.emplace_back(text);
  return number;
}

void Scripts::prepare(Runtime& runtime, bool strict) {
  if (empty()) return;
  std::vector<Field> texts(names_.size());
  for (size_t i = 0; i < texts.size(); ++i) texts[i] = {names_[i], texts_[i]};
  functions_ = ScriptLanguage::registered().prepare(Value::objectOf(texts), runtime, strict);
  runtime.threads = functions_->carriesState() ? 1 : std::clamp(functions_->mostWorkers(), 1U, runtime.threads);
  runtime.enterWorker = [this] { return [hold = Hold(*this)]() mutable { hold.end(); }; };
}

}  // namespace mapfold::pipeline
