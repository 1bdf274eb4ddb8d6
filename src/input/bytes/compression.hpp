#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "input/bytes/byte_stream.hpp"

namespace mapfold {

enum class Compression { None, Gzip, Zstd, Bzip2, Xz, Lz4, Zlib };

struct Codec {
  Compression id;
  std::string_view name;
  std::string_view extension;
  /// What a decoder usually holds.
  size_t stateBytes;
  bool needsArchiveLibrary = false;
};

std::span<const Codec> codecs();
const Codec& codecOf(Compression compression);

/// Whether the next bytes are laid out as a BSON document, whose length may spell any signature.
bool startsBsonDocument(Lookahead& bytes);

/// Puts a decoder in front of `bytes` if their content is compressed. `named` is what the file's name says.
/// A window of zstd may take half of `memory`.
Compression decompress(std::unique_ptr<Lookahead>& bytes, Compression named, const std::string& name, uint64_t memory);

}  // namespace mapfold
