#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "input/bytes/byte_stream.hpp"
#include "input/listing/dump_archive.hpp"
#include "input/listing/input_file.hpp"

/// A zip file, a tar file or mongodump's archive is a folder that cannot be changed. A path goes on into it:
/// "backup.zip/2024/a.json", or "dump.archive/shop/orders.bson".
namespace mapfold {

class EntryReader;

struct Archive {
  enum class Kind { Zip, Tar, Dump };
  struct Member {
    size_t position = 0;  ///< Among all entries, as they are stored. A hard link has that of its file.
    uint64_t size = 0;    ///< Zero in a dump, which does not say.
    std::string link{};   ///< Where it leads, if it is a symbolic link.
    /// Of a dump's metadata, which would otherwise cost a pass for each collection.
    std::shared_ptr<const std::string> content{};
    std::shared_ptr<const DumpedCollection> collection{};
    /// A zip file has another of its name, which may be an older version or other data.
    bool hasTwin = false;
  };

  std::filesystem::path file;
  struct stat status;
  Kind kind;
  std::map<std::string, Member> members{};

  /// The paths of the members below a folder in it, in the order in which to read them: byte order, but for tar,
  /// which can only be read from its start.
  std::vector<std::string> below(const std::string& folder) const;
  /// A path as the members spell it, with its symbolic links followed. None if they lead outside, or in a circle.
  std::optional<std::string> resolve(const std::filesystem::path& path) const;
};

/// The name composed, or if it is so already, decomposed. Systems differ in that, and libarchive composes some names.
std::string withOtherAccents(const std::string& name);

/// What the first bytes, once decompressed, say. It may read 512 of them.
std::optional<Archive::Kind> recogniseArchive(Lookahead& bytes);
/// "a zip archive"
std::string_view describe(Archive::Kind kind);

struct ArchivePlace {
  std::shared_ptr<const Archive> archive;
  std::string inner;  ///< Empty for the archive itself. It has no link in it, and may name nothing.
};

/// None unless the path is an archive or leads through one. The last few archives' listings are remembered.
std::optional<ArchivePlace> placeInArchive(const std::filesystem::path& path);

/// Opens members one after the other, with few passes over their archive.
class MemberReader {
 public:
  explicit MemberReader(uint64_t memory);
  ~MemberReader();

  /// Opens the first of `files`; the others will be asked for next. The stream lasts until the next call.
  std::unique_ptr<ByteStream> open(std::span<const InputFile> files);

 private:
  void moveTo(const InputFile& file);
  void keepAhead(std::span<const InputFile> files);

  uint64_t memory_;
  std::shared_ptr<const Archive> archive_;
  std::shared_ptr<EntryReader> reader_;
  size_t nextPosition_ = 0;
  /// Small members that are stored in another order than they are wanted in.
  std::map<std::string, std::string> kept_;
};

}  // namespace mapfold
