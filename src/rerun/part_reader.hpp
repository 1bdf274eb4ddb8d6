#pragma once

#include <atomic>
#include <map>

#include "input/csv/evidence.hpp"
#include "store/collection_data.hpp"

namespace mapfold {

/// Reads an input in parts, which may run side by side: files, stretches of them, or archives. Each column of CSV gets
/// the one type that all parts show, so those are surveyed before any is opened.
class PartReader {
 public:
  using Types = std::map<std::string, ColumnType>;

  /// All three must outlive it.
  PartReader(const Runtime& runtime, const CollectionData& input, const PathSet& paths)
      : runtime_(runtime), input_(input), paths_(paths), rules_(input.read) {}

  /// Lines of `Evidence`: one for CSV, and otherwise none. Any thread may call it.
  std::string survey(std::vector<InputFile> part, size_t workers) const;
  /// Takes such lines, in the order of the input.
  void learn(std::string_view evidence);
  /// Of the columns that have cells in this evidence, by all that has been learnt.
  Types typesOf(std::string_view evidence) const;
  Types types() const { return typesOf(known_); }
  /// Why the column has its type.
  std::string explain(const std::string& column) const { return columns_.at(column).explain(column, rules_); }
  /// Call it in an attempt, which then checks the headers and explains errors as that of a whole run does.
  void announce(const InputFiles& files) const;

  /// From now on, the progress of the sources is reported, as of so many bytes.
  void expect(uint64_t bytes) { totalBytes_ = bytes; }
  /// Any thread may call it.
  std::unique_ptr<Source> open(std::vector<InputFile> part, size_t workers) const;

 private:
  class PartSource;

  std::unique_ptr<PartSource> open(std::vector<InputFile> part, size_t workers, SharedEvidence evidence) const;

  const Runtime& runtime_;
  const CollectionData& input_;
  const PathSet& paths_;
  const TypeRules rules_;
  std::map<std::string, Evidence> columns_;
  /// The lines that showed something new.
  std::string known_;
  uint64_t totalBytes_ = 0;
  mutable std::atomic<uint64_t> bytesRead_ = 0;
};

}  // namespace mapfold
