#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "engine/exec/spool.hpp"
#include "engine/plan/plan.hpp"
#include "input/chunks/chunker.hpp"

namespace mapfold {

/// Where a collection's documents are: in a spool, in the named collection of a folder, in files, or elsewhere.
struct CollectionData {
  /// Documents that another program makes, such as Arrow's rows.
  struct Foreign {
    std::string name;
    std::function<std::unique_ptr<Source>(const Runtime&, const PathSet& wanted)> open;
  };

  std::filesystem::path database = ".";
  std::shared_ptr<const Spool> spool{};
  Foreign foreign{};
  std::string name{};
  std::vector<std::filesystem::path> paths{};
  ReadOptions read{};
  /// Reading changes no file, not even to apply a journal.
  bool readOnly = false;
  /// See `Strictness::exactDates`.
  bool exactDates = false;
  SharedEvidence evidence{};
  /// If there are any, they are what `files` gave before, and gives again.
  std::vector<InputFile> listed{};

  bool hasFiles() const { return spool == nullptr && !foreign.open; }
  /// `paths`, or the named collection's file.
  std::vector<std::filesystem::path> inputPaths() const;
  /// None for a spool. A file or collection that does not exist is an error.
  std::vector<InputFile> files(const Runtime& runtime) const;
  /// `files` is what the function above gave. The runtime must outlive the source.
  std::unique_ptr<Source> open(const Runtime& runtime, InputFiles files, const PathSet& wanted = PathSet::all()) const;
  /// The same for a plan. This must outlive it too.
  OpenInput opener(const Runtime& runtime, InputFiles files) const;
  OpenInput opener(const Runtime& runtime) const { return opener(runtime, files(runtime)); }
  /// Lists the files, for a plan that keeps its own copy of this.
  Scan scan(const Runtime& runtime) const;
  /// With no `tables`, it has the runtime's.
  ScanSettings scanSettings(const Runtime& runtime, Tables* tables = nullptr) const;
};

}  // namespace mapfold
