#include "rerun/cache_folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/option_names.hpp"
#include "rerun/saved_states.hpp"

// An entry's file has a stamp, the blocks of states, the saved `CacheEntry`, its size, and its seal. The seal is the
// digest of that and the key. The stamp, which alone is ever overwritten, is the digest of the seal and a version.
namespace mapfold {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kDefaultCacheBytes = 1 << 30;
constexpr size_t kStampBytes = sizeof(Digest);
constexpr size_t kFooterBytes = sizeof(uint64_t) + sizeof(Digest);

template <class T>
std::string_view bytesOf(const T& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

Digest digestOfBoth(Digest first, Digest second) { return digestOf(bytesOf(std::array{first, second})); }

template <class T>
T numberAt(const CacheFolder::Stored& file, uint64_t offset) {
  T number = 0;
  file.readAt(offset, reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

void writeStamp(const File& file, Digest seal, Digest version) {
  ::lseek(file.descriptor(), 0, SEEK_SET);
  file.write(bytesOf(digestOfBoth(seal, version)));
}

std::string nameOfEntry(Digest key) { return toHex(bytesOf(key)) + ".states"; }

/// Only entries, and drafts that a kill has left, are ever removed. The `spared` ones do not count.
void pruneEntries(const fs::path& folder, uint64_t limit, const std::set<std::string, std::less<>>& spared) {
  constexpr time_t kLongestDraft = 24 * 3600L;
  std::vector<std::tuple<time_t, long, uint64_t, std::string>> entries;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
  if (listing == nullptr) return;
  const int descriptor = ::dirfd(listing.get());
  while (const dirent* each = ::readdir(listing.get())) {
    const std::string_view name = each->d_name;
    const std::string_view rest = name.substr(std::min(name.find_first_not_of("0123456789abcdef"), name.size()));
    struct stat status {};
    if (name.size() - rest.size() != 2 * sizeof(Digest) || !rest.starts_with(".states") || spared.contains(name) ||
        ::fstatat(descriptor, each->d_name, &status, 0) != 0)
      continue;
    const bool isStaleDraft = rest != ".states" && status.st_mtim.tv_sec + kLongestDraft < ::time(nullptr);
    entries.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                         isStaleDraft ? UINT64_MAX : static_cast<uint64_t>(status.st_size), name);
  }
  std::ranges::sort(entries, std::greater());
  for (const auto& [seconds, nanos, size, name] : entries)
    size <= limit ? void(limit -= size) : void(::unlinkat(descriptor, name.c_str(), 0));
}

}  // namespace

CacheFolder::CacheFolder(const Cache& cache)
    : folder_(fs::absolute(cache.folder)), limit_(cache.bytes != 0 ? cache.bytes : kDefaultCacheBytes) {
  if (!makePrivateFolder(folder_, concat(" for ", option("Options::cache")))) {
    throw Error(concat("other users can write to ", cache.folder.string(),
                       ", so what it holds cannot be trusted: give ", option("Options::cache"),
                       " a new folder, which it makes private"));
  }
  opened_ = File::open(folder_, O_RDONLY | O_DIRECTORY);
}

CacheFolder::Stored::Stored(File file) : file_(std::move(file)), size_(static_cast<uint64_t>(file_.status().st_size)) {
  constexpr uint64_t kMostHeld = 4 << 10;
  if (size_ <= kMostHeld) {
    held_.resize(size_);
    file_.readAt(0, held_.data(), size_);
  }
  ::futimens(file_.descriptor(), nullptr);
  if (size_ <= kMostHeld) file_ = File();
}

void CacheFolder::Stored::readAt(uint64_t offset, char* to, size_t size) const {
  if (!isHeld()) return file_.readAt(offset, to, size);
  if (offset > size_ || held_.copy(to, size, offset) != size) ByteReader::fail();
}

std::string CacheFolder::pathOf(Digest key) const { return concat(folder_.native(), '/', nameOfEntry(key)); }

std::shared_ptr<const CacheFolder::Stored> CacheFolder::open(Digest key) const {
  File file(::openat(opened_.descriptor(), nameOfEntry(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOATIME), "");
  return file.isOpen() ? std::make_shared<const Stored>(std::move(file)) : nullptr;
}

std::optional<CacheFolder::Found> CacheFolder::find(Digest key, Digest version) const {
  try {
    const std::shared_ptr<const Stored> stored = open(key);
    if (stored == nullptr) return std::nullopt;
    const Stored& file = *stored;
    const uint64_t bytes = file.size();
    if (bytes < kStampBytes + kFooterBytes) return std::nullopt;
    const auto size = numberAt<uint64_t>(file, bytes - kFooterBytes);
    if (size > bytes - kFooterBytes) return std::nullopt;
    std::string saved(size, '\0');
    file.readAt(bytes - kFooterBytes - size, saved.data(), size);
    const Digest seal = digestOfBoth(key, digestOf(saved));
    if (seal != numberAt<Digest>(file, bytes - sizeof seal)) return std::nullopt;
    return Found{CacheEntry::load(saved), bytes, numberAt<Digest>(file, 0) == digestOfBoth(seal, version), seal,
                 file.isHeld() ? stored : nullptr};
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::shared_ptr<const CacheFolder::Stored> CacheFolder::openStates(Digest key, const Found& found,
                                                                   std::span<const CacheEntry::Part> parts) const {
  try {
    std::shared_ptr<const Stored> file = found.stored != nullptr ? found.stored : open(key);
    if (file == nullptr) return nullptr;
    for (const CacheEntry::Part& part : parts) {
      CacheEntry::Part read{part.from, part.from};
      readBlocks(*file, part.from, part.to, [&](std::string_view block) { read.addBlock(block); });
      if (read.states != part.states) return nullptr;
    }
    return file;
  } catch (const Error&) {
    return nullptr;
  }
}

void CacheFolder::vouch(Digest key, const Found& found, Digest version) const {
  try {
    writeStamp(File::open(pathOf(key), O_WRONLY), found.seal, version);
  } catch (const Error&) {
    return;  // the next run compares the content again
  }
}

void CacheFolder::keep(Digest key, const Found& found) {
  used_ += found.bytes;
  keptBytes_ += found.bytes;
  kept_.insert(nameOfEntry(key));
}

std::string CacheFolder::finish() const {
  if (used_ > limit_) {
    pruneEntries(folder_, limit_, {});
  } else if (hasGrown_) {
    pruneEntries(folder_, limit_ - keptBytes_, kept_);
  }
  return failure_.empty() ? "" : "note: the next run has to read some files again: " + failure_;
}

CacheFolder::Draft::Draft(CacheFolder& folder, Digest key)
    : folder_(folder), key_(key), path_(folder.pathOf(key) + "-XXXXXX"), size_(0) {
  tryTo([this] {
    file_ = File(::mkostemp(path_.data(), O_CLOEXEC), "to " + folder_.folder_.string());
    if (!file_.isOpen()) throw systemError("write " + file_.name());
  });
  write(bytesOf(Digest{0}));
}

CacheFolder::Draft::~Draft() {
  if (!file_.isOpen()) return;
  ::unlink(path_.c_str());
  folder_.used_ -= reserved_;
}

void CacheFolder::Draft::tryTo(const std::function<void()>& step) {
  try {
    if (!failed_) step();
  } catch (const Error& error) {
    failed_ = true;
    const std::lock_guard lock(folder_.mutex_);
    folder_.failure_ = error.what();
  }
}

void CacheFolder::Draft::write(std::string_view block) {
  size_ += block.size();
  tryTo([&] {
    reserved_ = size_;
    if ((folder_.used_ += block.size()) > folder_.limit_)
      throw Error(concat("their states do not fit the cache: raise ", option("Cache::bytes")));
    file_.write(block);
  });
}

void CacheFolder::Draft::publish(const CacheEntry& entry, std::optional<Digest> version) {
  Buffer end;
  entry.save(end);
  const Digest seal = digestOfBoth(key_, digestOf(end.view()));
  end.appendRaw(uint64_t{end.size()});
  end.appendRaw(seal);
  write(end.view());
  tryTo([&] {
    if (version) writeStamp(file_, seal, *version);
    if (::rename(path_.c_str(), folder_.pathOf(key_).c_str()) != 0) throw systemError("write " + file_.name());
    file_ = File();
    folder_.hasGrown_ = true;
  });
}

}  // namespace mapfold
