#include "input/bytes/steady_file.hpp"

#include "input/bytes/append_mark.hpp"

#include <algorithm>
#include <chrono>
#include <string>
#include <thread>

namespace mapfold {

SteadyFile::SteadyFile(File file, const std::filesystem::path& path)
    : file_(std::move(file)),
      atOpen_(file_.status()),
      size_(isRegular() ? wholeSize(file_, path) : 0),
      fingerprint_(isRegular() ? fingerprint() : 0) {}

/// Of samples from the first byte to the last that the file had. A checksum of all would slow every scan by a tenth.
size_t SteadyFile::fingerprint() const {
  constexpr uint64_t kMostGaps = 15;
  const uint64_t sampleBytes = std::min<uint64_t>(sizeAtOpen(), 1024);
  const uint64_t gaps = std::clamp<uint64_t>(sizeAtOpen() >> 16, 1, kMostGaps);
  std::string samples((gaps + 1) * sampleBytes, '\0');
  for (uint64_t i = 0; i <= gaps; ++i) {
    // Files of /sys are shorter than they say, so a short read is no fault here.
    file_.readSomeAt((sizeAtOpen() - sampleBytes) * i / gaps, samples.data() + i * sampleBytes, sampleBytes);
  }
  return std::hash<std::string>()(samples);
}

void SteadyFile::readAt(uint64_t offset, char* to, size_t size) const {
  file_.readAt(offset, to, size);
  check();
}

void SteadyFile::check() const {
  if (!isRegular() || sizeAtOpen() == 0) return;
  struct stat now = file_.status();
  if (sameVersion(now, atOpen_)) return;
  // A write that appends sets the time first, and the size a moment later.
  for (int tries = 0; now.st_size == atOpen_.st_size && tries < 100; ++tries, now = file_.status()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (static_cast<uint64_t>(now.st_size) < size_) throw file_.shrank();
  if (now.st_size == atOpen_.st_size || fingerprint() != fingerprint_) throw file_.rewritten();
}

size_t FileStream::read(char* to, size_t size) {
  if (polls_) file_->file().awaitInput(whileWaiting_);
  const size_t count = file_->file().read(to, size);
  file_->check();
  return count;
}

}  // namespace mapfold
