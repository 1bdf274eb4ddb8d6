#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/known_text.hpp"
#include "mapfold/value.hpp"
#include "value/time/time_zone.hpp"

/// Documents as rows of cells, for tables and CSV.
namespace mapfold {

/// Text as it is, dates as ISO 8601, ObjectIds in hex, numbers of all types as digits, and all else as JSON.
std::string cellText(Value value, const TimeZone& zone = {});

/// The columns of some documents, in the order in which they first appear.
class CellColumns {
 public:
  /// Objects are opened down to `depth` levels. A document that is no object, or is not opened, has the one column
  /// `this`. The columns start with those of `known`.
  explicit CellColumns(int depth, const std::vector<std::string>& known = {});

  /// One value for each column known so far, missing where the document has none. Adds the document's new columns.
  const std::vector<Value>& row(Value document);
  const std::vector<std::string>& names() const { return names_; }

 private:
  static constexpr size_t kNoColumn = SIZE_MAX;

  /// A path that some document has had.
  struct Node {
    KnownText name;
    std::string path;
    size_t column = kNoColumn;
    std::map<std::string, size_t, std::less<>> children{};
    /// The children in the order of the last object here, which the next one most likely has too.
    std::vector<size_t> expected{};
  };

  bool hasPlainRow(Value document) const;
  void fill(size_t node, Value value, int depth);
  size_t childOf(size_t node, std::string_view name);
  size_t columnOf(const std::string& path);

  int depth_;
  std::vector<Node> nodes_;
  std::vector<std::string> names_;
  /// Those of them that are the name of a document's own field.
  std::vector<KnownText> plainNames_;
  std::map<std::string, size_t> indexes_;
  std::vector<Value> row_;
};

}  // namespace mapfold
