#include "query/lookups.hpp"

#include "base/text.hpp"

namespace mapfold {

void Lookups::add(std::span<const Syntax::Step> names, std::string text, bool required, size_t variable) {
  if (names.empty()) return copies_.push_back(variable);
  for (const Syntax::Step& name : names) steps_.push_back({PathStep(name.name), paths_.size(), name.start});
  steps_.back().variable = variable;
  paths_.push_back({std::move(text), required});
}

void Lookups::follow(Value start, Value* variables) {
  Value value = start;
  for (Step& step : steps_) {
    value = step.hits(value) ? value.fields()[step.hint].value : search(value, step);
    if (step.variable != kGoesOn) variables[step.variable] = std::exchange(value, start);
  }
  for (const size_t variable : copies_) variables[variable] = start;
}

inline Value Lookups::search(Value value, Step& step) {
  Value next;
  if (value.isObject()) {
    for (const Field& field : value.fields()) {
      if (!step.name.equals(field.name)) continue;
      step.hint = static_cast<size_t>(&field - value.fields().data());
      next = field.value;
      break;
    }
  } else if (value.isArray()) {
    if (!step.isIndex()) refuseArray(step);
    next = value[step.index];
  }
  if (step.variable != kGoesOn && next.exists()) paths_[step.path].found = true;
  return next;
}

void Lookups::refuseArray(const Step& step) const {
  const std::string& text = paths_[step.path].text;
  const std::string array = step.start == 0 ? "this" : text.substr(0, step.start);
  const std::string rest = concat(step.start == 0 ? "." : "", text.substr(step.start));
  throw Error(printable(concat(step.start == 0 ? "the document" : array, " is an array: write ", array, "[]", rest,
                               " for each element, or ", array, ".0", rest, " for the first")));
}

void Lookups::report(Emitter& emit) const {
  for (const Wanted& path : paths_) {
    if (path.required) emit.reportPath(path.text, path.found);
  }
}

}  // namespace mapfold
