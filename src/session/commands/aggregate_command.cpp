#include <algorithm>

#include "api/aggregate.hpp"
#include "api/collection_state.hpp"
#include "base/codes.hpp"
#include "base/text.hpp"
#include "session/commands/indexes.hpp"
#include "session/commands/questions.hpp"
#include "session/commands/read_ahead.hpp"

namespace mapfold {
namespace {

/// `target` gets the collection that `$out` or `$merge` names.
pipeline::Terms pipelineTerms(const CommandCall& call, std::optional<Namespace>& target) {
  pipeline::Terms terms = termsOf(call, false);
  terms.read = [&call](const std::string& database, const std::string& name) {
    return dataOf(call.catalog.read(call.resolve(database, name), call.runtime));
  };
  terms.write = [&call, &target](const std::string& database, const std::string& name) {
    target = call.resolve(database, name);
    call.catalog.checkTarget(*target);
    return CollectionName{target->folder, name};
  };
  terms.newId = [] {
    Arena arena;
    return OwnedValue(newObjectId(arena));
  };
  terms.mostDocumentBytes = call.options.mostDocumentBytes;
  terms.lacksInput = call.fields["aggregate"] == 1;
  return terms;
}

/// The operand of a first stage `$collStats`, which stands for the pipeline's input.
Value statisticsWanted(const CommandCall& call) {
  const Value first = Value::arrayOf(call.fields.list("pipeline"))[0];
  return first.size() == 1 ? first["$collStats"] : Value();
}

/// `order` is that of the input, if it exists.
OwnedValue stagesOf(const CommandCall& call, Value order = {}) {
  const std::span<const Value> given = call.fields.list("pipeline").subspan(statisticsWanted(call).exists() ? 1 : 0);
  if (order["$natural"].exists())
    throw refusal(Code::CommandNotSupported, "a pipeline's hint of {$natural: -1} is not supported: sort by a field");
  std::vector<OwnedValue> stages(given.begin(), given.end());
  if (order.exists()) stages.insert(stages.begin(), object({{"$sort", order}}));
  return stages;
}

/// Whether the pipeline works on one document at a time, and reads nothing else.
bool onlyStreams(const CommandCall& call) {
  return std::ranges::all_of(call.fields.list("pipeline"), [](Value stage) {
    return stage.isObject() && stage.size() == 1 &&
           isListed(stage.fields()[0].name, "$match $project $set $addFields $unset $replaceRoot $replaceWith $unwind");
  });
}

bool readsOnlyItsInput(const CommandCall& call) {
  return !mentions(call.fields.all(), "$lookup $graphLookup $unionWith $collStats $out $merge");
}

}  // namespace

void checkAggregate(const CommandCall& call) {
  std::optional<Namespace> target;
  pipelineJob(view(stagesOf(call)), pipelineTerms(call, target), {});
}

Question aggregateQuestion(const CommandCall& call, std::optional<Namespace>& target, std::optional<Output> output) {
  pipeline::Terms terms = pipelineTerms(call, target);
  if (terms.lacksInput) {
    return {pipelineJob(view(stagesOf(call)), std::move(terms), std::move(output)), Collection::ofLines("{}"),
            concat(call.database, ".$cmd.aggregate")};
  }
  const Namespace space = call.target();
  const OwnedValue stages = stagesOf(call, view(hintedOrder(call, space, call.fields)));
  const Value statistics = statisticsWanted(call);
  return {pipelineJob(stages, std::move(terms), std::move(output)),
          statistics.exists() ? statisticsOf(call, space, statistics) : call.catalog.read(space, call.runtime),
          space.fullName()};
}

OwnedValue commands::aggregate(const CommandCall& call) {
  if (call.fields.flag("explain")) return explained(call, false);
  if (call.fields["aggregate"] != 1 && readsOnlyItsInput(call)) {
    const Namespace space = call.target();
    const auto read = [stages = stagesOf(call, view(hintedOrder(call, space, call.fields)))](
                          const CommandCall& again, const Collection& collection, const TakeResult& take) {
      std::optional<Namespace> none;
      again.report(pipelineJob(stages, pipelineTerms(again, none), visiting(take)).run(dataOf(collection)).skipped);
    };
    const bool streams = call.fields["hint"].isNull() && onlyStreams(call);
    return call.cursorReply(space.fullName(),
                            readAhead(call, call.catalog.read(space, call.runtime),
                                      streams ? std::optional(call.firstLimits()) : std::nullopt, read));
  }
  std::optional<Namespace> target;
  Cursors::Queue queue(call.cursors);
  const Question question = aggregateQuestion(call, target, visiting(queue.adder()));
  const Response response = question.job.run(dataOf(question.input));
  if (target) call.catalog.noteWritten(*target);
  call.report(response.skipped);
  return call.cursorReply(question.name, std::move(queue));
}

}  // namespace mapfold
