#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <cerrno>
#include <new>
#include <span>
#include <utility>

#include "base/file.hpp"
#include "base/poison.hpp"

namespace mapfold {

/// Memory straight from the system. Unlike the heap, it is zero, takes no room until touched, and goes back when freed.
class Pages {
 public:
  static constexpr size_t kHugePage = size_t{2} << 20;

  Pages() = default;
  explicit Pages(size_t size) {
    // A huge page saves 511 faults, but only where the address is aligned to it.
    const size_t slack = size >= kHugePage ? kHugePage : 0;
    mapped_ = size + slack + 1;
    base_ = ::mmap(nullptr, mapped_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base_ == MAP_FAILED) throw std::bad_alloc();
    const size_t skip = slack != 0 ? -reinterpret_cast<uintptr_t>(base_) % kHugePage : 0;
    bytes_ = {static_cast<char*>(base_) + skip, size};
    poison({bytes_.data() + size, 1});
    if (slack != 0) ::madvise(bytes_.data(), size, MADV_HUGEPAGE);
  }
  /// A window on a file. Disk space is claimed now, so that a full disk is an error here and no signal later.
  Pages(const File& file, uint64_t offset, size_t size) : mapped_(size) {
    errno = ::posix_fallocate(file.descriptor(), static_cast<off_t>(offset), static_cast<off_t>(size));
    if (errno != 0) throw systemError("write " + file.name());
    base_ = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), static_cast<off_t>(offset));
    if (base_ == MAP_FAILED) throw systemError("map " + file.name());
    bytes_ = {static_cast<char*>(base_), size};
  }
  Pages(Pages&& other) noexcept { swap(other); }
  Pages& operator=(Pages other) noexcept {
    swap(other);
    return *this;
  }
  ~Pages() {
    if (base_ == nullptr) return;
    unpoison({static_cast<char*>(base_), mapped_});  // for whatever is mapped here next
    ::munmap(base_, mapped_);
  }

  char* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }
  template <class T>
  std::span<T> as() const {
    return {reinterpret_cast<T*>(data()), size() / sizeof(T)};
  }
  /// For a window on a file: takes its pages out of the process until they are touched again.
  void drop() const { ::madvise(data(), size(), MADV_DONTNEED); }

 private:
  void swap(Pages& other) noexcept {
    std::swap(base_, other.base_);
    std::swap(mapped_, other.mapped_);
    std::swap(bytes_, other.bytes_);
  }

  void* base_ = nullptr;
  size_t mapped_ = 0;
  std::span<char> bytes_;
};

}  // namespace mapfold
