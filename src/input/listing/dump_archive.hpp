#pragma once

#include <memory>
#include <string>
#include <vector>

#include "input/bytes/byte_stream.hpp"

/// What `mongodump --archive` writes: a list of the collections, and then their documents in interleaved segments.
namespace mapfold {

inline constexpr std::string_view kDumpArchiveMark = "\x6d\xe2\x99\x81";

struct DumpedCollection {
  std::string database;  ///< Empty for the oplog.
  std::string name;
  std::string metadata;  ///< JSON, or empty.
};

/// Both take the archive's bytes from their start, and its file's name.
std::vector<DumpedCollection> listDumpArchive(std::unique_ptr<Lookahead> bytes, const std::string& name);
/// One collection's documents, as its .bson file would have them.
std::unique_ptr<ByteStream> readDumpArchive(std::unique_ptr<Lookahead> bytes, const std::string& name,
                                            DumpedCollection collection);

}  // namespace mapfold
