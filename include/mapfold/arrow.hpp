#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "mapfold/database.hpp"
#include "mapfold/detail/arrow_abi.hpp"

/// Documents from and to Arrow's C stream interface, with no Arrow library. Nothing is rounded or dropped: a value
/// with no counterpart is an error.
namespace mapfold {

/// A table that can be read any number of times, such as a Parquet file.
struct ArrowTable {
  /// The only columns that a job reads, or none for all. The table need not have them, and may give more.
  using Columns = std::optional<std::vector<std::string>>;

  /// Stands for the file in errors, where a row's number is its line.
  std::string name;
  /// Gives a new stream, from any worker.
  std::function<ArrowArrayStream(const Columns& columns)> open;
};

/// A document for each row of the tables, in this order. Their schemas may differ. Times with no zone, and days, are
/// read in the job's time zone.
Collection readArrow(std::vector<ArrowTable> tables);
/// The same for a stream, which it takes over. Like a pipe, the collection can be read once.
Collection readArrow(ArrowArrayStream* stream, std::string name = "arrow");

struct ArrowOptions {
  /// The zone of the timestamps. Empty: UTC.
  std::string timezone{};
  Execution execution{};
};

/// A row for each document, with types that are judged over all of them before it returns. Batches are made as they
/// are fetched. The caller must release the stream, which may outlive the collection.
ArrowArrayStream writeArrow(const Collection& documents, const ArrowOptions& options = {});

}  // namespace mapfold
