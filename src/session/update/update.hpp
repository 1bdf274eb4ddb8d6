#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/arena.hpp"
#include "pipeline/rewrite.hpp"
#include "query/mongo/filter.hpp"
#include "session/update/positional.hpp"
#include "session/update/update_operators.hpp"

namespace mapfold {

/// A compiled MongoDB update: operators, a pipeline, or a whole document to put in place of the old one.
class Update {
 public:
  /// `query` is the statement's, for `$` and for upserts. All three must outlive it. A malformed one is a usage error.
  Update(Value query, Value update, Value arrayFilters, const ExprEnvironment& environment = {});

  bool replaces() const { return replacement_.exists(); }
  /// The results last as long as the document, the update and the arena. The `_id` may not change.
  Value apply(Value document, Arena& arena) const;
  /// What an upsert inserts. It may lack an `_id`.
  Value makeNew(Arena& arena) const;

 private:
  struct Operation {
    FieldNames path;
    Modifier modifier;
    /// For `$rename`, whose `path` is the new name.
    FieldNames source{};
    bool onlyOnInsert = false;
  };
  struct Target {
    FieldNames path;
    const Operation* operation;
  };

  void addOperations(std::string_view name, Value operands);
  void readArrayFilters(Value filters);
  void addTargets(const Operation& operation, FieldNames& path, Value value, Value document, Arena& arena,
                  std::vector<Target>& targets) const;
  Value modify(Value document, bool inserts, Arena& arena) const;

  Value query_;
  Value replacement_;
  std::optional<pipeline::Rewrite> pipeline_;
  std::vector<Operation> operations_;
  std::map<std::string, Filter, std::less<>> arrayFilters_;
  std::optional<Positional> positional_;
};

}  // namespace mapfold
