#include "pipeline/scripts.hpp"

#include <algorithm>
#include <map>

namespace mapfold::pipeline {

struct Scripts::Hold::Compiled {
  const Scripts* scripts;
  std::vector<std::unique_ptr<ScriptFunction>> callables;
};

Scripts::Hold::Hold(const Scripts& scripts) {
  thread_local std::map<const Scripts*, std::weak_ptr<Compiled>> held;
  if ((compiled_ = held[&scripts].lock()) != nullptr) return;
  std::erase_if(held, [](const auto& each) { return each.second.expired(); });
  held[&scripts] = compiled_ = std::make_shared<Compiled>(Compiled{&scripts, {}});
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
  size_t number = 0;
  while (number < texts_.size() && (texts_[number] != text || !names_[number].starts_with(role))) ++number;
  if (number != texts_.size()) return number;
  const bool taken = std::ranges::count(names_, role) != 0;
  names_.push_back(concat(role, taken ? concat(" (function ", number + 1, ')') : ""));
  texts_.emplace_back(text);
  return number;
}

void Scripts::prepare(Runtime& runtime, bool strict, bool onlyDoubles) {
  if (empty()) return;
  std::vector<Field> texts(names_.size());
  for (size_t i = 0; i < texts.size(); ++i) texts[i] = {names_[i], texts_[i]};
  functions_ = ScriptLanguage::registered().prepare(Value::objectOf(texts), scope, runtime, strict, onlyDoubles);
  runtime.threads = functions_->carriesState() ? 1 : std::clamp(functions_->mostWorkers(), 1U, runtime.threads);
  runtime.enterWorker = [this, others = std::move(runtime.enterWorker)] {
    return [leave = others(), hold = Hold(*this)]() mutable {
      hold.end();
      leave();
    };
  };
}

}  // namespace mapfold::pipeline
