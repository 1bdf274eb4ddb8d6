#include "streaming/parts.hpp"

#include <fcntl.h>

#include <cstdio>

namespace mapfold {

namespace fs = std::filesystem;

Parts::Parts(const Runtime& runtime, const StreamJob& job) : runtime_(runtime), job_(job) {
  if (job.output.empty()) {
    if (!job.writer) throw Error::usage("a streaming job needs an output folder or a writer");
    return;
  }
  folder_ = fs::absolute(job.output);
  if (!folder_.has_filename()) folder_ = folder_.parent_path();
  std::error_code error;
  if (fs::exists(fs::symlink_status(folder_, error))) {
    throw Error(concat("the output folder ", job.output.string(), " already exists: remove it, or name a new one"));
  }
  fs::create_directories(folder_.parent_path(), error);
  staging_.emplace(folder_.parent_path());
  if (::mkdir(staged().c_str(), 0777) != 0) throw systemError("create " + job.output.string());
}

void Parts::commit() {
  if (!staging_) return;
  File::open(staged() / "_SUCCESS", O_WRONLY | O_CREAT).sync();
  File::open(staged(), O_RDONLY).syncFolder();
  const File parent(::open(folder_.parent_path().c_str(), O_RDONLY | O_CLOEXEC), "");
  // This fails if a folder with anything in it has appeared meanwhile.
  if (std::rename(staged().c_str(), folder_.c_str()) != 0) throw systemError("create " + job_.output.string());
  parent.syncAfterChange();
}

Parts::Part::Part(Parts& parts, uint64_t number) : parts_(parts), number_(number) {
  if (!parts.staging_) return;
  const std::string digits = concat(number);
  const std::string name = concat("part-", std::string(5 - std::min<size_t>(digits.size(), 5), '0'), digits);
  file_ = File::open(parts.staged() / name, O_WRONLY | O_CREAT);
}

void Parts::Part::write(std::string_view text) {
  if (text.empty()) return;
  if (!parts_.staging_ && parts_.finished_ == number_) {
    passOnHeldText();
    return parts_.job_.writer(text);
  }
  if (!file_.isOpen()) file_ = File::temporary(parts_.runtime_.tempDir);
  file_.write(text);
}

void Parts::Part::passOnHeldText() {
  if (!file_.isOpen()) return;
  const File held = std::move(file_);
  const auto size = static_cast<uint64_t>(held.status().st_size);
  std::string block;
  for (uint64_t done = 0; done < size; done += block.size()) {
    parts_.runtime_.interrupt.check();
    block.resize(std::min<uint64_t>(128 << 10, size - done));
    held.readAt(done, block.data(), block.size());
    parts_.job_.writer(block);
  }
}

void Parts::Part::finish() {
  if (parts_.staging_) return file_.sync();
  if (!parts_.turns_.await(number_)) return;
  passOnHeldText();
  ++parts_.finished_;
  parts_.turns_.next();
}

}  // namespace mapfold
