#pragma once

#include <memory>
#include <optional>
#include <string>

#include "input/bytes/compressor.hpp"
#include "input/bytes/steady_file.hpp"
#include "mapfold/error.hpp"

namespace mapfold {

/// One pass over a zip or tar file. It reads as the content of the current entry.
class EntryReader : public ByteStream {
 public:
  struct Entry {
    std::string path;
    uint64_t size;
    enum class Kind { File, HardLink, SymbolicLink, Other } kind;
    std::string target{};  ///< Of a link.
  };

  virtual std::optional<Entry> nextEntry() = 0;
};

/// The formats and codecs that `mapfold::core` lacks. `what` starts the messages: "in.zip: the zip archive".
class ArchiveLibrary {
 public:
  /// Throws if the program has none.
  static const ArchiveLibrary& registered(std::string_view what);
  /// Set before `main`.
  static inline const ArchiveLibrary* instance = nullptr;

  virtual std::unique_ptr<EntryReader> readZip(std::shared_ptr<const SteadyFile> file, std::string what) const = 0;
  virtual std::unique_ptr<EntryReader> readTar(std::shared_ptr<const SteadyFile> file, std::string what) const = 0;
  virtual std::unique_ptr<EntryReader> readTar(std::unique_ptr<ByteStream> bytes, std::string what) const = 0;
  /// These two are for a codec that `needsArchiveLibrary`.
  virtual std::unique_ptr<ByteStream> decompress(Compression compression, std::unique_ptr<ByteStream> bytes,
                                                 std::string what) const = 0;
  virtual std::unique_ptr<Compressor> compress(Compression compression, Compressor::Sink sink) const = 0;

 protected:
  ~ArchiveLibrary() = default;
};

inline const ArchiveLibrary& ArchiveLibrary::registered(std::string_view what) {
  if (instance != nullptr) return *instance;
  throw Error(std::string(what) + " needs more than mapfold::core: link this program with mapfold::mapfold");
}

}  // namespace mapfold
