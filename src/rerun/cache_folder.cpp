#include "rerun/cache_folder.hpp"

#include <fcntl.h>
#include <fnmatch.h>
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
T numberAt(const File& file, uint64_t offset) {
  T number = 0;
  file.readAt(offset, reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

void writeStamp(const File& file, Digest seal, Digest version) {
  ::lseek(file.descriptor(), 0, SEEK_SET);
  file.write(bytesOf(digestOfBoth(seal, version)));
}

/// Only entries, and drafts that a kill has left, are ever removed.
void pruneEntries(const fs::path& folder, uint64_t limit) {
  std::string pattern;
  for (size_t i = 0; i < 2 * sizeof(Digest); ++i) pattern += "[0-9a-f]";
  pattern += ".states*";
  constexpr time_t kLongestDraft = 24 * 3600L;
  std::vector<std::tuple<time_t, long, uint64_t, std::string>> entries;
  std::error_code failure;
  for (fs::directory_iterator at(folder, failure); at != fs::directory_iterator(); at.increment(failure)) {
    const std::string& path = at->path().native();
    struct stat status {};
    if (::fnmatch(pattern.c_str(), &path[path.rfind('/') + 1], 0) != 0 || ::stat(path.c_str(), &status) != 0) continue;
    const bool isStaleDraft = !path.ends_with(".states") && status.st_mtim.tv_sec + kLongestDraft < ::time(nullptr);
    entries.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                         isStaleDraft ? UINT64_MAX : static_cast<uint64_t>(status.st_size), path);
  }
  std::ranges::sort(entries, std::greater());
  for (const auto& [seconds, nanos, size, path] : entries)
    size <= limit ? void(limit -= size) : void(fs::remove(path, failure));
}

}  // namespace

CacheFolder::CacheFolder(const Cache& cache)
    : folder_(fs::absolute(cache.folder)), limit_(cache.bytes != 0 ? cache.bytes : kDefaultCacheBytes) {
  if (makePrivateFolder(folder_, concat(" for ", option("Options::cache")))) return;
  throw Error(concat("other users can write to ", cache.folder.string(), ", so what it holds cannot be trusted: give ",
                     option("Options::cache"), " a new folder, which it makes private"));
}

fs::path CacheFolder::pathOf(Digest key) const { return folder_ / (toHex(bytesOf(key)) + ".states"); }

std::optional<CacheFolder::Found> CacheFolder::find(Digest key, Digest version) const {
  const File file(::open(pathOf(key).c_str(), O_RDONLY | O_CLOEXEC), "");
  if (!file.isOpen()) return std::nullopt;
  try {
    const auto bytes = static_cast<uint64_t>(file.status().st_size);
    if (bytes < kStampBytes + kFooterBytes) return std::nullopt;
    const auto size = numberAt<uint64_t>(file, bytes - kFooterBytes);
    if (size > bytes - kFooterBytes) return std::nullopt;
    std::string saved(size, '\0');
    file.readAt(bytes - kFooterBytes - size, saved.data(), size);
    const Digest seal = digestOfBoth(key, digestOf(saved));
    if (seal != numberAt<Digest>(file, bytes - sizeof seal)) return std::nullopt;
    return Found{CacheEntry::load(saved), bytes, numberAt<Digest>(file, 0) == digestOfBoth(seal, version), seal};
  } catch (const Error&) {
    return std::nullopt;
  }
}

File CacheFolder::openStates(Digest key, std::span<const CacheEntry::Part> parts) const {
  try {
    File file = File::open(pathOf(key), O_RDONLY);
    for (const CacheEntry::Part& part : parts) {
      CacheEntry::Part read{part.from, part.from};
      readBlocks(file, part.from, part.to, [&](std::string_view block) { read.addBlock(block); });
      if (read.states != part.states) return {};
    }
    ::futimens(file.descriptor(), nullptr);
    return file;
  } catch (const Error&) {
    return {};
  }
}

void CacheFolder::vouch(Digest key, const Found& found, Digest version) const {
  try {
    writeStamp(File::open(pathOf(key), O_WRONLY), found.seal, version);
  } catch (const Error&) {
    return;  // the next run compares the content again
  }
}

std::string CacheFolder::finish() const {
  if (hasGrown_ || used_ > limit_) pruneEntries(folder_, limit_);
  return failure_.empty() ? "" : "note: the next run has to read some files again: " + failure_;
}

CacheFolder::Draft::Draft(CacheFolder& folder, Digest key)
    : folder_(folder), key_(key), path_(folder.pathOf(key).string() + "-XXXXXX"), size_(0) {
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
