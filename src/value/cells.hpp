#pragma once

#include <map>
#include <string>
#include <vector>

#include "mapfold/value.hpp"

/// Documents as rows of cells, for tables and CSV.
namespace mapfold {

/// Text as it is, dates as ISO 8601, ObjectIds in hex, numbers of all types as digits, and all else as JSON.
std::string cellText(Value value);

/// The columns of some documents, in the order in which they first appear.
class CellColumns {
 public:
  /// Objects are opened down to `depth` levels. A document that is no object, or is not opened, has the one column
  /// `this`.
  explicit CellColumns(int depth) : depth_(depth) {}

  /// One value for each column known so far, missing where the document has none. Adds the document's new columns.
  const std::vector<Value>& row(Value document);
  const std::vector<std::string>& names() const { return names_; }

 private:
  void fill(Value value, int depth);

  int depth_;
  std::string path_;
  std::vector<std::string> names_;
  std::map<std::string, size_t> indexes_;
  std::vector<Value> row_;
};

}  // namespace mapfold
