#include "input/listing/archive.hpp"

#include <unicode/normalizer2.h>
#include <algorithm>
#include <charconv>
#include <deque>
#include <mutex>
#include <numeric>

#include "base/lasting.hpp"
#include "base/text.hpp"
#include "input/bytes/archive_library.hpp"
#include "input/listing/dump_metadata.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

constexpr size_t kTarBlock = 512;
/// While an archive is listed, no job's limit is at hand.
constexpr uint64_t kAnyMemory = UINT64_MAX;

bool isTarHeader(std::string_view block) {
  constexpr size_t kSumAt = 148;
  constexpr size_t kSumBytes = 8;
  if (block.size() < kTarBlock || block[kSumAt - 1] > ' ' || block.find('\0') >= kSumAt) return false;
  std::string_view digits = block.substr(kSumAt, kSumBytes);
  const auto add = [](unsigned sum, char byte) { return sum + static_cast<uint8_t>(byte); };
  const unsigned sum = std::accumulate(block.begin(), block.end(), unsigned{kSumBytes * ' '}, add) -
                       std::accumulate(digits.begin(), digits.end(), 0U, add);
  digits.remove_prefix(std::min(digits.find_first_not_of(' '), digits.size()));
  unsigned written = 0;
  std::from_chars(digits.begin(), digits.end(), written, 8);
  return written == sum;
}

struct Unpacked {
  std::shared_ptr<const SteadyFile> file;
  std::unique_ptr<Lookahead> bytes;
  bool wasCompressed;
};

Unpacked unpack(const fs::path& path, uint64_t memory) {
  auto file = std::make_shared<const SteadyFile>(path);
  auto bytes = std::make_unique<Lookahead>(std::make_unique<FileStream>(file));
  const bool compressed = decompress(bytes, FileName(path).compression, path, memory) != Compression::None;
  return {std::move(file), std::move(bytes), compressed};
}

std::unique_ptr<EntryReader> startReading(const Archive& archive, Unpacked input) {
  const std::string what =
      concat(archive.file.string(), archive.kind == Archive::Kind::Zip ? ": the zip archive" : ": the tar archive");
  const ArchiveLibrary& library = ArchiveLibrary::registered(what);
  if (archive.kind == Archive::Kind::Zip) {
    if (input.wasCompressed) throw Error(what + " is compressed once more: decompress it first");
    return library.readZip(std::move(input.file), what);
  }
  return input.wasCompressed ? library.readTar(std::move(input.bytes), what)
                             : library.readTar(std::move(input.file), what);
}

Unpacked reopen(const Archive& archive, uint64_t memory) {
  Unpacked input = unpack(archive.file, memory);
  if (!sameVersion(input.file->file().status(), archive.status)) throw input.file->file().rewritten();
  return input;
}

fs::path memberPath(const fs::path& path) { return (fs::path("/") / path).lexically_normal().relative_path(); }

void listEntries(Archive& archive, EntryReader& reader) {
  constexpr size_t kMostKeptBytes = 16 << 20;
  size_t position = 0;
  size_t keptBytes = 0;
  for (; const auto entry = reader.nextEntry(); ++position) {
    using Kind = EntryReader::Entry::Kind;
    if (entry->kind == Kind::Other) continue;
    Archive::Member member{position, entry->size, entry->target};
    const fs::path path = memberPath(entry->path);
    if (entry->kind == Kind::HardLink) {
      const auto target = archive.members.find(memberPath(entry->target));
      member = target != archive.members.end() ? target->second : Archive::Member{.link = '/' + entry->target};
    } else if (entry->kind == Kind::File && isNamedAsDumpMetadata(path) && entry->size < kMostKeptBytes - keptBytes) {
      keptBytes += entry->size;
      member.content = std::make_shared<std::string>(readUpTo(reader, SIZE_MAX));
    }
    member.hasTwin = archive.kind == Archive::Kind::Zip && archive.members.contains(path);
    archive.members.insert_or_assign(path, std::move(member));  // tar updates a file by adding it again
  }
}

/// As the files that mongodump would have put in a folder.
void listCollections(Archive& archive, std::vector<DumpedCollection> collections) {
  for (DumpedCollection& collection : collections) {
    const std::string folder = collection.database.empty() ? "" : collection.database + '/';
    const std::string metadata = std::move(collection.metadata);
    const DumpMetadata facts(metadata, archive.file);
    if (!metadata.empty()) {
      archive.members[concat(folder, escapeForDump(collection.name), ".metadata.json")] = {
          .content = std::make_shared<std::string>(metadata)};
    }
    if (!facts.viewOn.empty() || facts.isTimeSeries) continue;
    archive.members[concat(folder, escapeForDump(collection.name), ".bson")] = {
        .collection = std::make_shared<DumpedCollection>(collection)};
  }
}

std::shared_ptr<const Archive> readArchive(const fs::path& path) {
  Unpacked input = unpack(path, kAnyMemory);
  const auto kind = recogniseArchive(*input.bytes);
  if (!kind) {
    if (FileName(path).isArchive() && input.bytes->peek(1).empty())
      throw Error(concat(path.string(), ": the archive ", kCutShort));
    return nullptr;
  }
  auto archive = std::make_shared<Archive>(Archive{path, input.file->file().status(), *kind});
  if (kind == Archive::Kind::Dump) {
    listCollections(*archive, listDumpArchive(std::move(input.bytes), path));
  } else {
    listEntries(*archive, *startReading(*archive, std::move(input)));
  }
  return archive;
}

std::shared_ptr<const Archive> archiveAt(const fs::path& path, const struct stat& status) {
  constexpr size_t kRemembered = 4;
  static std::mutex mutex;
  static auto& recent = lasting(std::deque<std::shared_ptr<const Archive>>());
  std::unique_lock lock(mutex);
  for (const auto& archive : recent) {
    if (archive->file == path && sameVersion(archive->status, status)) return archive;
  }
  lock.unlock();
  auto archive = readArchive(path);
  lock.lock();
  if (archive != nullptr) recent.push_front(archive);
  if (recent.size() > kRemembered) recent.pop_back();
  return archive;
}

/// The current entry of a reader that others will go on with.
class EntryStream final : public ByteStream {
 public:
  explicit EntryStream(std::shared_ptr<EntryReader> reader) : reader_(std::move(reader)) {}
  size_t read(char* to, size_t size) override { return reader_->read(to, size); }

 private:
  std::shared_ptr<EntryReader> reader_;
};

bool hasPath(const Archive& archive, const std::string& path) {
  const auto inside = archive.members.lower_bound(path + '/');
  return archive.members.contains(path) || (inside != archive.members.end() && inside->first.starts_with(path + '/'));
}

fs::path spellingIn(const Archive& archive, const fs::path& folder, const std::string& name) {
  if (hasPath(archive, folder / name)) return folder / name;
  const std::string other = withOtherAccents(name);
  return folder / (hasPath(archive, folder / other) ? other : name);
}

const Archive::Member& memberOf(const InputFile& file) { return file.archive->members.at(file.member); }

}  // namespace

std::vector<std::string> Archive::below(const std::string& folder) const {
  const std::string prefix = folder.empty() ? "" : folder + '/';
  std::vector<std::string> paths;
  for (auto at = members.lower_bound(prefix); at != members.end() && at->first.starts_with(prefix); ++at) {
    paths.push_back(at->first);
  }
  if (kind == Kind::Tar)
    std::ranges::stable_sort(paths, {}, [&](const std::string& path) { return members.at(path).position; });
  return paths;
}

std::optional<std::string> Archive::resolve(const fs::path& path) const {
  int linksLeft = 40;  // as in Linux
  fs::path reached;
  for (std::deque<std::string> steps(path.begin(), path.end()); !steps.empty();) {
    const std::string step = std::move(steps.front());
    steps.pop_front();
    if (step.empty() || step == ".") continue;
    if (step == "/" || (step == ".." && reached.empty())) return std::nullopt;
    reached = step == ".." ? reached.parent_path() : spellingIn(*this, reached, step);
    const auto member = members.find(reached);
    if (member == members.end() || member->second.link.empty()) continue;
    if (linksLeft-- == 0) return std::nullopt;
    const fs::path target = member->second.link;
    steps.insert(steps.begin(), target.begin(), target.end());
    reached = reached.parent_path();
  }
  return reached;
}

std::string withOtherAccents(const std::string& name) {
  for (const auto formOf : {icu::Normalizer2::getNFCInstance, icu::Normalizer2::getNFDInstance}) {
    UErrorCode status = U_ZERO_ERROR;
    std::string other;
    icu::StringByteSink sink(&other);
    if (const icu::Normalizer2* form = formOf(status)) form->normalizeUTF8(0, name, sink, nullptr, status);
    if (U_SUCCESS(status) != 0 && other != name) return other;
  }
  return name;
}

std::optional<Archive::Kind> recogniseArchive(Lookahead& bytes) {
  if (bytes.startsWith(kDumpArchiveMark)) return Archive::Kind::Dump;
  if (bytes.startsWith("PK\3\4") || bytes.startsWith("PK\5\6")) return Archive::Kind::Zip;
  // A header starts with a short name and NULs, so a pipe of lines is not kept waiting.
  const bool mayBeTar =
      !bytes.peek(1).empty() && bytes.held().substr(0, 100).find_first_of("\r\n") == std::string_view::npos;
  return mayBeTar && isTarHeader(bytes.peek(kTarBlock)) ? std::optional(Archive::Kind::Tar) : std::nullopt;
}

std::string_view describe(Archive::Kind kind) {
  return kind == Archive::Kind::Zip   ? "a zip archive"
         : kind == Archive::Kind::Tar ? "a tar archive"
                                      : "a mongodump archive";
}

std::optional<ArchivePlace> placeInArchive(const fs::path& path) {
  struct stat status {};
  fs::path outer = path;
  for (; ::stat(outer.c_str(), &status) != 0; outer = outer.parent_path()) {
    if (errno != ENOTDIR || !outer.has_relative_path()) return std::nullopt;
  }
  auto archive = S_ISREG(status.st_mode) ? archiveAt(outer, status) : nullptr;
  if (archive == nullptr) return std::nullopt;
  auto inner = archive->resolve(memberPath(path.lexically_relative(outer)));
  if (!inner) {
    throw Error(concat(path.string(),
                       " is a link to something that the archive lacks: unpack it, or name the members to read"));
  }
  return ArchivePlace{std::move(archive), *std::move(inner)};
}

MemberReader::MemberReader(uint64_t memory) : memory_(memory) {}

MemberReader::~MemberReader() = default;

std::unique_ptr<ByteStream> MemberReader::open(std::span<const InputFile> files) {
  const InputFile& file = files[0];
  const Archive::Member& member = memberOf(file);
  if (member.hasTwin)
    throw Error(concat(file.name, " is in the zip archive more than once: unpack it, and rename or drop each repeat"));
  if (member.content != nullptr) return std::make_unique<MemoryStream>(*member.content);
  if (file.archive->kind == Archive::Kind::Dump) {
    return readDumpArchive(reopen(*file.archive, memory_).bytes, file.archive->file, *member.collection);
  }
  if (std::exchange(archive_, file.archive) != file.archive) {
    reader_.reset();
    kept_.clear();
  }
  if (!kept_.contains(file.member) && reader_ != nullptr && member.position < nextPosition_) keepAhead(files);
  if (auto kept = kept_.extract(file.member)) return std::make_unique<MemoryStream>(std::move(kept.mapped()));
  moveTo(file);
  return std::make_unique<EntryStream>(reader_);
}

void MemberReader::moveTo(const InputFile& file) {
  const size_t position = memberOf(file).position;
  if (reader_ == nullptr || position < nextPosition_) {
    reader_.reset();  // first, as each holds the whole directory of a zip file
    reader_ = startReading(*archive_, reopen(*archive_, memory_));
    nextPosition_ = 0;
  }
  for (; nextPosition_ <= position; ++nextPosition_) {
    if (!reader_->nextEntry()) throw Error(concat(archive_->file.string(), ": the archive ", kCutShort));
  }
}

/// To go back takes a new pass, so that pass fetches all that is wanted next and fits.
void MemberReader::keepAhead(std::span<const InputFile> files) {
  uint64_t room = memory_ / 32;
  std::vector<const InputFile*> wanted;
  for (const InputFile& file : files) {
    if (file.archive != archive_ || file.size > room) break;
    room -= file.size;
    wanted.push_back(&file);
  }
  std::ranges::sort(wanted, {}, [](const InputFile* file) { return memberOf(*file).position; });
  try {
    for (const InputFile* file : wanted) {
      moveTo(*file);
      std::string content = readUpTo(*reader_, file->size + 1);
      if (content.size() == file->size) kept_[file->member] = std::move(content);
    }
  } catch (const Error&) {
    reader_.reset();  // the member fails again in its turn, after those before it
  }
}

}  // namespace mapfold
