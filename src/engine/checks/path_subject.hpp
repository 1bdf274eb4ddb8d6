#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include "query/eval/path_demand.hpp"

namespace mapfold {

/// A path that the checks look for, and where it was written.
struct PathSubject {
  /// How a path is written, which decides the remedy. A `Field` is a name in the emitted objects. A `Column` is one
  /// of CSV, whose `seen` has a bit for each way in which a task has read it. Its `Fractions` have a bit for each of
  /// their lengths, are needed if one ends in a zero, and are found if a task has taken them for possible versions.
  enum class Dialect : uint8_t { Expression, JavaScript, Filter, Sort, Field, CountedField, Column, Fractions };

  /// The option that has the path, such as "Options::query". Empty for a functor.
  std::string optionName;
  Dialect dialect = Dialect::Expression;
  std::string path;
  /// The types that a condition on the path compares with. None: any will do.
  TypeSet wanted = 0;
  /// Of a job that has several, where another's pass may judge the path.
  unsigned step = 0;

  bool operator<(const PathSubject& other) const {
    return std::tie(step, optionName, dialect, path, wanted) <
           std::tie(other.step, other.optionName, other.dialect, other.path, other.wanted);
  }
};

}  // namespace mapfold
