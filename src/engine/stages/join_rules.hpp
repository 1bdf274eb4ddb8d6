#pragma once

#include <algorithm>

#include "mapfold/document.hpp"
#include "query/language/row_selector.hpp"

namespace mapfold {

struct JoinSide {
  /// Of one argument.
  RowSelector key;
  /// As they were written. With several, the key is an array or an object of them.
  std::vector<std::string> keyParts;
  /// Its documents that match nothing are results too.
  bool keepsUnmatched;
};

/// The place of a row of totals, whose mark its pairs get.
struct TotalsRow {
  explicit TotalsRow(const Place& at) : file(at.file), line(at.line) {}
  Place place() const { return {file, "", line}; }

  std::string file;
  uint64_t line;
};

struct JoinRules {
  bool canMatch(Value key) const {
    if (compositeKeys && key.isArray()) return std::ranges::none_of(key.elements(), &Value::isNull);
    if (compositeKeys && key.isObject()) return std::ranges::none_of(key.fields(), &Value::isNull, &Field::value);
    return !key.isNull();
  }

  JoinSide left;
  JoinSide right;
  /// Keys are lists or objects of parts, and one null part makes a key match nothing.
  bool compositeKeys;
};

}  // namespace mapfold
