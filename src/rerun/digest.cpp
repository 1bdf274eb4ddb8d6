#include "rerun/digest.hpp"

#include <fcntl.h>
#include <link.h>
#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>  // picks the widest vectors that the processor has
#endif

#include "base/parallel.hpp"

namespace mapfold {
namespace {

struct LoadedObject {
  std::string path;
  std::string buildId{};
  bool isMapfold = false;
};

std::string buildIdIn(std::string_view notes, size_t alignment) {
  const auto padded = [alignment](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    const auto note = loadBytes<ElfW(Nhdr)>(notes.data());
    const size_t content = std::min(padded(sizeof note + note.n_namesz), notes.size());
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU"))
      return std::string(notes.substr(content, note.n_descsz));
    notes.remove_prefix(std::min(content + padded(note.n_descsz), notes.size()));
  }
  return "";
}

int addLoadedObject(dl_phdr_info* info, size_t /*size*/, void* list) {
  LoadedObject object{*info->dlpi_name != '\0' ? info->dlpi_name : "/proc/self/exe"};
  for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
    const uintptr_t start = info->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && reinterpret_cast<uintptr_t>(&addLoadedObject) - start < segment.p_memsz)
      object.isMapfold = true;
    if (segment.p_type != PT_NOTE || !object.buildId.empty()) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    object.buildId = buildIdIn({reinterpret_cast<const char*>(start), segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
  }
  static_cast<std::vector<LoadedObject>*>(list)->push_back(std::move(object));
  return 0;
}

}  // namespace

Digest digestOf(std::string_view bytes, uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return Digest{hash.high64} << 64 | hash.low64;
}

Digest digestOf(const File& file, uint64_t from, uint64_t to, size_t workers, const Interrupt& interrupt) {
  constexpr uint64_t kTaskBytes = 16 * kDigestBlock;
  std::atomic<uint64_t> next = from;
  std::mutex mutex;
  Digest total = 0;
  runWorkers(std::min<uint64_t>(workers, (to - from) / kTaskBytes + 1), [&] {
    Buffer block;
    Digest sum = 0;
    for (uint64_t start = 0; (start = next.fetch_add(kTaskBytes)) < to; interrupt.check()) {
      for (uint64_t at = start; at < std::min(start + kTaskBytes, to); at += kDigestBlock) {
        const size_t size = std::min(kDigestBlock, to - at);
        file.readAt(at, block.room(size), size);
        sum += digestOf({block.data(), size}, at);
      }
    }
    const std::lock_guard lock(mutex);
    total += sum;
  });
  return total;
}

Digest digestOfCode(bool all, const Interrupt& interrupt) {
  std::vector<LoadedObject> objects;
  ::dl_iterate_phdr(addLoadedObject, &objects);
  Digest sum = 0;
  for (const LoadedObject& object : objects) {
    if (!all && !object.isMapfold) continue;
    sum += digestOf(object.buildId);
    // The kernel's own library has no file.
    if (!object.buildId.empty() || object.path.find('/') == kNone) continue;
    const File file = File::open(object.path, O_RDONLY);
    sum += digestOf(file, 0, static_cast<uint64_t>(file.status().st_size), 1, interrupt);
  }
  return sum;
}

}  // namespace mapfold
