#pragma once

#include "query/language/row_selector.hpp"

namespace mapfold {

/// An expression as a filter. It holds where it is true, and with `[]`, where it is true for any element. Null is
/// false, and any other value is an error. A path that it compares with null is optional.
/// It has scratch memory, so each worker needs its own copy.
class Predicate {
 public:
  Predicate(const Syntax& condition, const TimeZone& zone);

  void obey(const Interrupt* interrupt) { selector_.obey(interrupt); }
  PathSet paths() const { return selector_.paths(); }
  /// Those of the batch's rows for which it holds. They last until the next call. Errors are as in `RowSelector`.
  Batch::Rows narrow(const Batch& batch);
  void reportPaths(const PathReport& report) const { selector_.reportPaths(report); }

 private:
  RowSelector selector_;
  RowList kept_;
};

}  // namespace mapfold
