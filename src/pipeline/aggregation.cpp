#include "pipeline/aggregation.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "engine/exec/attempt.hpp"
#include "pipeline/group/grouping.hpp"
#include "pipeline/operands.hpp"
#include "store/folder.hpp"

namespace mapfold::pipeline {

Aggregation::Aggregation(Value stages, Terms terms) : stages_(stages), shared_(std::move(terms)), setting_{shared_} {
  runtime().tables->lenient = shared_.terms.lenient;
  const Value let = shared_.terms.let.isNull() ? Value() : view(shared_.terms.let);
  setting_.variables = setting_.with(let).variables;
  std::vector<Expr> constants;
  for (const Field& field : let.fields()) {
    Setting before = setting_;
    before.variables.resize(constants.size());
    setting_.variables[constants.size()]->constant = true;
    if (constants.emplace_back(before.compile(field.value)).paths() != PathSet()) {
      throw wrongValue(concat("the variable ", printable(field.name)), "one that reads no document", field.value);
    }
  }
  const auto bindConstants = [&] {
    for (size_t i = 0; i < constants.size(); ++i)
      setting_.variables[i]->value = deepCopy(constants[i].evaluate(Document(nullptr), constants_), constants_);
  };
  // Stages read constants while they are parsed, which is before JavaScript can run.
  const bool needsScripts = !shared_.scripts.empty();
  if (!needsScripts) bindConstants();

  Value before = stages_;
  const Value last = stages_.isArray() ? stages_[stages_.size() - 1] : Value();
  const bool writes = last.size() == 1 && (last["$out"].exists() || last["$merge"].exists());
  if (writes) before = Value::arrayOf(stages_.elements().first(stages_.size() - 1));
  parts_ = optimized(parseStages(before, setting_));
  if (writes) {
    const auto [name, operand] = last.fields()[0];
    try {
      target_.emplace(name, operand, setting_);
    } catch (const Error&) {
      blame(labelOfStage(before.size(), name));
    }
  }
  shared_.holders = std::max<size_t>(holdersOf(parts_), 1);
  shared_.scripts.prepare(shared_.runtime, !shared_.terms.lenient);
  if (needsScripts) bindConstants();
}

JobFacts Aggregation::run(const CollectionData& input, const Output& output) {
  const std::vector<InputFile> files = input.files(runtime());
  const auto produce = [&](const Output& results) {
    JobFacts facts;
    attempt(runtime(), results, [&](const Output& guarded) {
      for (auto& [stage, lookup] : shared_.lookups) lookup.table.reset();
      if (shared_.scripts.carriesState()) runtime().tables->commit();
      PlanRun run(runtime(), shared_.heldBytes());
      planOf(parts_, checksOf(parts_, setting_), shared_).write(run, input.opener(runtime(), files), guarded);
      facts = std::move(run.facts);
    });
    return facts;
  };
  return deliver(files, produce, output);
}

Aggregation::Halves Aggregation::split() {
  const auto streams = [](const Part& part) {
    return part.stage != nullptr && !part.stage->holds() && !part.readsOther;
  };
  const auto first = std::ranges::find_if_not(parts_, streams);
  if (first == parts_.end()) throw Error::usage("on a cluster, a pipeline needs a $group: run this one here");
  if (first->grouping == nullptr) {
    throw Error::usage(concat(labelOfStage(first->index, stages_[first->index].fields()[0].name),
                              ": it needs all of its input in one place, so on a cluster it can only follow a $group"));
  }
  if (shared_.scripts.carriesState() || first->grouping->mapping().functors().serial()) {
    throw Error::usage("a function carries state from call to call, so the pipeline cannot be right on a cluster");
  }
  first->grouping->expectAnyKeys();
  const auto count = static_cast<size_t>(first - parts_.begin());
  Checks later = checksOf(parts_, setting_);
  Checks earlier(count);
  std::move(later.points.begin(), later.points.begin() + static_cast<ptrdiff_t>(count) + 1, earlier.points.begin());
  later.points.erase(later.points.begin(), later.points.begin() + static_cast<ptrdiff_t>(count) + 1);
  Plan before = planOf(std::span(parts_).first(count), earlier, shared_);
  if (!shared_.scripts.empty()) before.add(shared_.scripts.holdingStage());
  return {Value::arrayOf(stages_.elements().first(first->index + 1)), std::move(before), *first->grouping,
          planOf(std::span(parts_).subspan(count + 1), later, shared_)};
}

JobFacts Aggregation::deliver(const std::vector<InputFile>& inputs, const Produce& produce, const Output& output) {
  if (!target_) return produce(output);
  const CollectionName& target = target_->collection();
  refuseOutputAmongInputs(inputs, target.folder, target.name);
  const auto file = findCollection(target.folder, target.name);
  const bool guards = file && target_->replaces() && !shared_.terms.lenient;
  std::error_code unknown;
  const auto isTarget = [&](const InputFile& input) {
    return std::filesystem::equivalent(input.path == "-" ? "/dev/stdin" : input.path, *file, unknown);
  };
  if (guards && std::ranges::any_of(inputs, isTarget)) {
    throw Error::usage(concat("$out would replace its input ", file->string(), ": choose another name, or give ",
                              option("--lenient")));
  }
  const auto results = std::make_shared<Spool>(runtime(), "");
  JobFacts facts = produce(results->output());
  results->finish();
  for (auto& [stage, lookup] : shared_.lookups) lookup.table.reset();
  if (guards && facts.read == 0 && results->size() == 0 && std::filesystem::file_size(*file, unknown) != 0) {
    throw Error(concat("the input has no documents, so ", printable(target.name),
                       " was left as it is. To empty it, give ", option("--lenient")));
  }
  facts.output = target_->write(results);
  return facts;
}

}  // namespace mapfold::pipeline
