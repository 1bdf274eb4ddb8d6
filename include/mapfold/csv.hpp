#pragma once

#include "mapfold/database.hpp"

namespace mapfold {

/// Writes documents as RFC 4180 CSV with a header. Nested objects become dotted columns such as `value.mean`, and
/// arrays stay JSON. Dates are in `FindOptions::timezone`, with its offset.
Skipped writeCsv(const Collection& documents, const LineWriter& writer, const FindOptions& options = {},
                 const CsvOptions& csv = {});

}  // namespace mapfold
