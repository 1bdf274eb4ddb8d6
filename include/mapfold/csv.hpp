#pragma once

#include "mapfold/database.hpp"

namespace mapfold {

/// Writes documents as RFC 4180 CSV with a header. Nested objects become dotted columns such as `value.mean`, and
/// arrays stay JSON. Text that a spreadsheet would run as a formula gets a `'` in front.
Skipped writeCsv(const Collection& documents, const LineWriter& writer, const FindOptions& options = {});

}  // namespace mapfold
