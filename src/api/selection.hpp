#pragma once

#include "api/job.hpp"
#include "engine/plan/plan.hpp"
#include "mapfold/options.hpp"
#include "pipeline/terms.hpp"
#include "query/language/vocabulary.hpp"

namespace mapfold {

/// Chooses, orders, limits and reshapes documents: a job's input or its results, or those of `find`.
struct Selection {
  static Selection of(const FindOptions& options);

  /// A filter, or as text a filter or an expression.
  OwnedValue query{};
  Sample sample{};
  /// A sort, or as text a sort or expressions.
  OwnedValue sort{};
  /// With no sort, it ranks results.
  Top top = Top();  // With braces, GCC 12 warns of an uninitialised string.
  uint64_t limit = 0;
  std::string per{};
  std::string select{};
  Vocabulary known{};
  /// The documents are results, for which the options have other names.
  bool ofResults = false;
  /// For a command's filter. Others take their seed from `sample`, and may have `$where`.
  std::optional<pipeline::Terms> terms{};

  /// The query, if it is an expression.
  std::optional<Syntax> condition() const;
  bool filters() const { return !query.isNull() && !(query.isObject() && query.size() == 0); }
  bool sorts() const { return !sort.isNull() && !(sort.isObject() && sort.size() == 0); }
};

/// Appends its nodes. Anything malformed is a usage error. With no runtime, a filter can have no JavaScript, chance or
/// clock.
void addSelection(Plan& plan, const Selection& selection, Runtime* runtime = nullptr);

/// Reads an option's JSON or shell syntax. Unlike data, it may not repeat a name, since one of the two would be lost.
OwnedValue parseOption(std::string_view optionName, std::string_view text);

}  // namespace mapfold
