#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "query/mongo/filter.hpp"
#include "session/update/conditions.hpp"
#include "value/path.hpp"

namespace mapfold {

/// Finds the element that `$` stands for in an update: the first that meets a condition of the query. Where several
/// conditions pass through arrays, the last in MongoDB's order of them decides.
class Positional {
 public:
  explicit Positional(Value query);

  /// For a document that matches the query.
  std::optional<size_t> find(Value document, Arena& arena) const;

 private:
  struct Condition {
    size_t rank;
    std::string text;
    Path path;
    Filter filter;
  };

  void addQuery(Value query);
  void add(std::string_view path, std::string_view operation, Value condition);

  std::vector<Condition> conditions_;
};

}  // namespace mapfold
