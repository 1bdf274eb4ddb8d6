#include "store/collection_data.hpp"

#include "input/file_source.hpp"
#include "store/folder.hpp"

namespace mapfold {

std::vector<InputFile> CollectionData::files(const Runtime& runtime) const {
  return listInputFiles(name.empty() ? paths : std::vector{requireCollection(database, name)}, read.format,
                        [&](std::string_view note) { runtime.log(note); });
}

ScanSettings CollectionData::scanSettings(const Runtime& runtime) const {
  return {read, runtime.chunkBytes, runtime.maxDocumentBytes(), runtime.interrupt,
          [&runtime](const Progress& progress) { runtime.report(progress); }};
}

std::unique_ptr<Source> CollectionData::open(const Runtime& runtime, std::vector<InputFile> files) const {
  return spool != nullptr ? spool->source() : openFiles(std::move(files), scanSettings(runtime));
}

}  // namespace mapfold
