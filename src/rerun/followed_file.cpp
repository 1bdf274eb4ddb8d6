#include "rerun/followed_file.hpp"

namespace mapfold {
namespace {

/// A `FileStream` would fail the job if the file's times changed meanwhile, as they do when gzip has finished it.
class StreamFromStart final : public ByteStream {
 public:
  explicit StreamFromStart(const File& file) : file_(file) {}

  size_t read(char* to, size_t size) override {
    const size_t count = file_.readSomeAt(offset_, to, size);
    offset_ += count;
    return count;
  }

 private:
  const File& file_;
  uint64_t offset_ = 0;
};

/// It is shorter if the file is.
std::string sampleAt(const File& file, uint64_t offset, size_t size) {
  std::string sample(size, '\0');
  if (size != 0) sample.resize(file.readSomeAt(offset, sample.data(), size));
  return sample;
}

}  // namespace

std::string Samples::headOf(const File& file, uint64_t size) { return sampleAt(file, 0, std::min(size, kBytes)); }

Samples Samples::of(const File& file, uint64_t size, std::string_view head) {
  if (size == 0) return {};
  const Digest first = digestOf(head.substr(0, size));
  return {size, first, size <= kBytes ? first : digestOf(sampleAt(file, size - kBytes, kBytes))};
}

UnpackedStart::UnpackedStart(const File& file, const InputFile& input, uint64_t most, uint64_t memory,
                             const Interrupt& interrupt) {
  auto bytes = std::make_unique<Lookahead>(std::make_unique<StreamFromStart>(file));
  wasPacked = decompress(bytes, FileName(input.path).compression, input.name, memory) != Compression::None;
  head = bytes->peek(std::min(most, Samples::kBytes));
  uint64_t passed = 0;
  while (passed + bytes->held().size() < most && bytes->readMore()) {
    interrupt.check();
    const uint64_t held = std::min<uint64_t>(bytes->held().size(), most - passed);
    bytes->consume(held - std::min(held, Samples::kBytes));
    passed += held - std::min(held, Samples::kBytes);
  }
  const std::string_view tail = bytes->held().substr(0, most - passed);
  if (!tail.empty()) samples = {passed + tail.size(), digestOf(head), digestOf(tail)};
}

void FollowedFile::restart() {
  earlier = read = {};
  at = {};
  isPlain = true;
}

}  // namespace mapfold
