#pragma once

#include <functional>
#include <string>

#include "mapfold/database.hpp"

namespace mapfold {

/// A mapReduce command document as a job. `options.out.db` is as the command wrote it.
struct MapReduceCommand {
  /// Takes the registry, the execution and `reduceSingleValues` of `defaults`. Each field of `stored` joins the scope,
  /// unless that has its name.
  MapReduceCommand(Value command, const Options& defaults, Value stored = {});

  /// Throws for a functor or a query that the job would refuse.
  void check() const;
  /// Whether a functor is `@FILE`.
  bool readsFiles() const;

  std::string collection;
  Map map;
  Reduce reduce;
  Options options;
};

/// Runs `action(index, step)` for a command, or for each in an array of them. An error then names its step.
void forEachStep(Value commands, const std::function<void(size_t, Value)>& action);

/// Throws unless the collation is missing or compares bytes.
void checkCollation(Value collation);

/// For the options that take `Json`, with every type kept.
Json optionFrom(Value value);

}  // namespace mapfold
