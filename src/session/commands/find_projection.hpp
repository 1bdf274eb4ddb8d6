#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/stages/projection.hpp"
#include "session/update/positional.hpp"

namespace mapfold {

/// The projection of `find` and `findAndModify`: `$project`, and the three ways to keep only part of an array.
class FindProjection {
 public:
  /// With no fields, it keeps everything. `query` is for `$`.
  FindProjection(Value specification, Value query, const ExprEnvironment& environment);

  /// Null if there is more to it than that, or nothing.
  const Projection* asProject() const;
  /// For a document that matched the query, or that an update made of `matched`.
  Value apply(Value document, Arena& arena, Value matched = {}) const;

 private:
  struct Slice {
    Path path;
    int64_t skip;  ///< From the end, if it is negative.
    int64_t count;
  };
  struct ElementMatch {
    std::string name;
    Filter filter;
  };

  bool addSlice(std::string_view path, Value operand);
  Value withMatchedElement(Value projected, const ElementMatch& match, Arena& arena) const;

  std::optional<Projection> project_;
  bool keepsOnlyNamed_ = false;
  std::vector<Slice> slices_;
  std::vector<ElementMatch> matches_;
  std::optional<Positional> positional_;
  Path positionalPath_;
};

}  // namespace mapfold
