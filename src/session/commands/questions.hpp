#pragma once

#include "api/job.hpp"
#include "pipeline/environment.hpp"
#include "query/mongo/filter.hpp"
#include "session/commands/commands.hpp"
#include "session/commands/find_projection.hpp"

/// What the commands that read are compiled to. `explain` needs that without their replies.
namespace mapfold {

/// For the expressions of a command. The call must outlive them.
pipeline::Terms termsOf(const CommandCall& call, bool allowsWhere);

struct CompiledSearch {
  CompiledSearch(const CommandCall& call, const Search& search, Runtime& runtime);
  /// Returns the projection, if the plan cannot do it.
  const FindProjection* addTo(Plan& plan, const Search& search) const;

  pipeline::Environment environment;
  const Filter filter;
  const FindProjection projection;
};

struct Question {
  Job job;
  Collection input;
  /// The database and the collection.
  std::string name;
};

Question questionOf(const CommandCall& call, const Search& search);
Question distinctQuestion(const CommandCall& call);
/// `target` gets the collection that the results go to, if any.
Question mapReduceQuestion(const CommandCall& call, std::optional<Namespace>& target);
Question aggregateQuestion(const CommandCall& call, std::optional<Namespace>& target, std::optional<Output> output);

/// The reply of `explain` for the call's command. With `runs`, it has the statistics of a run that writes nothing.
OwnedValue explained(const CommandCall& call, bool runs);

}  // namespace mapfold
