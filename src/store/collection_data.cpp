#include "store/collection_data.hpp"

#include "input/tables.hpp"
#include "store/folder.hpp"
#include "store/waiting_writes.hpp"

namespace mapfold {

std::vector<std::filesystem::path> CollectionData::inputPaths() const {
  return name.empty() ? paths : std::vector{requireCollection(database, name)};
}

std::vector<InputFile> CollectionData::files(const Runtime& runtime) const {
  if (!listed.empty()) return listed;
  std::vector<InputFile> files =
      listInputFiles(inputPaths(), read.format, [&](std::string_view note) { runtime.log(note); });
  showAllWrites(files, runtime, readOnly);
  return files;
}

ScanSettings CollectionData::scanSettings(const Runtime& runtime, Tables* tables) const {
  return {.read = read,
          .chunkBytes = runtime.chunkBytes,
          .maxDocumentBytes = runtime.maxDocumentBytes(),
          .interrupt = runtime.interrupt,
          .tables = tables != nullptr ? *tables : *runtime.tables,
          .progress = [&runtime](const Progress& progress) { runtime.report(progress); },
          .memory = runtime.memory,
          .evidence = evidence};
}

std::unique_ptr<Source> CollectionData::open(const Runtime& runtime, InputFiles files, const PathSet& wanted) const {
  if (exactDates) runtime.strictness.exactDates = true;
  if (foreign.open) return foreign.open(runtime, wanted);
  if (spool != nullptr) return Spool::source(spool, 0, &runtime);
  ScanSettings settings = scanSettings(runtime);
  settings.paths = wanted;
  return openFiles(std::move(files), std::move(settings));
}

Scan CollectionData::scan(const Runtime& runtime) const {
  std::vector<std::string> names(paths.begin(), paths.end());
  Scan made{.name = spool != nullptr ? "documents in memory"
                    : foreign.open   ? foreign.name
                    : name.empty()   ? joined(names, " ")
                                     : name,
            .files = files(runtime)};
  made.open = [data = *this, &runtime, all = made.files](const PathSet& wanted) {
    return data.open(runtime, all, wanted);
  };
  return made;
}

OpenInput CollectionData::opener(const Runtime& runtime, InputFiles files) const {
  return [this, &runtime, files = std::move(files)](const PathSet& wanted) { return open(runtime, files, wanted); };
}

}  // namespace mapfold
