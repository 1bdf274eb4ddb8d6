#include "rerun/followed_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>

#include "base/option_names.hpp"
#include "input/bytes/append_mark.hpp"
#include "input/listing/open_input.hpp"
#include "store/folder.hpp"
#include "store/waiting_writes.hpp"

namespace mapfold {
namespace {

using std::chrono::seconds;

constexpr uint64_t kSampleBytes = 1024;
constexpr size_t kMostOpenFiles = 128;
constexpr size_t kMostPastFiles = 64;
constexpr uint64_t kMostPipedBytes = 32 << 20;
/// For so long a writer may still finish a line of a rotated file, add to it at all, or complete a compressed one.
constexpr seconds kLinePatience{2};
constexpr seconds kRotationPatience{60};
constexpr seconds kCopyPatience{10};

std::pair<dev_t, ino_t> idOf(const struct stat& status) { return {status.st_dev, status.st_ino}; }

auto quietTime(const FollowedInput::Source& source) { return std::chrono::system_clock::now() - source.changed; }

bool hasRest(const FollowedInput::Source& source) { return source.isPlain && source.at.offset < source.read.size; }

bool isDue(const FollowedInput::Source& source) {
  return source.seen.size > source.read.size || (source.isLast && hasRest(source));
}

}  // namespace

FollowedInput::Samples FollowedInput::Samples::of(const File& file, uint64_t size) {
  if (size == 0) return {};
  std::string sample(std::min(size, kSampleBytes), '\0');
  const auto digestAt = [&](uint64_t offset) {
    return digestOf({sample.data(), file.readSomeAt(offset, sample.data(), sample.size())});
  };
  return {size, digestAt(0), digestAt(size - sample.size())};
}

FollowedInput::FollowedInput(const Runtime& runtime, const CollectionData& input, std::stop_token stop)
    : runtime_(runtime), read_(input.read), stop_(std::move(stop)) {
  for (const auto& path :
       input.name.empty() ? input.paths : std::vector{requireCollection(input.database, input.name)}) {
    std::error_code unknown;
    const auto status = std::filesystem::status(path, unknown);
    if (path != "-" && !is_other(status)) {
      if (!is_directory(status)) listInputFiles({&path, 1}, read_.format, {});  // it has to exist at the start
      paths_.push_back(path);
      continue;
    }
    Source& source = sources_.emplace_back(Source{.input = listInputFiles({&path, 1}, read_.format, {}).at(0),
                                                  .number = count_++,
                                                  .file = File::temporary(runtime.tempDir),
                                                  .pipe = openForReading(path),
                                                  .isPipe = true});
    source.input.path = source.input.name;
    ::fcntl(source.file.descriptor(), F_SETFL, O_APPEND);
    ::fcntl(source.pipe.descriptor(), F_SETPIPE_SZ, 1 << 20);
  }
}

bool FollowedInput::hasEnded() const {
  return !hasFiles() && std::ranges::none_of(sources_, [](const Source& source) { return source.pipe.isOpen(); });
}

void FollowedInput::wait(Clock::time_point until, bool isEager) {
  const File stopped(::eventfd(0, EFD_CLOEXEC), "");
  const std::stop_callback wake(stop_, [&stopped] { ::eventfd_write(stopped.descriptor(), 1); });
  Buffer block;
  for (uint64_t bytes = 0; !hasEnded() && bytes < kMostPipedBytes;) {
    std::vector<pollfd> wanted = {{stopped.descriptor(), POLLIN, 0}};
    std::vector<Source*> pipes;
    for (auto source = sources_.begin(); source != sources_.end() && source->isPipe; ++source) {
      pipes.push_back(&*source);
      wanted.push_back({source->pipe.descriptor(), POLLIN, 0});
    }
    const int64_t left = std::chrono::ceil<std::chrono::milliseconds>(until - Clock::now()).count();
    const int patience = isEager && bytes != 0 ? 0 : static_cast<int>(std::clamp<int64_t>(left, 0, 1000));
    const int ready = ::poll(wanted.data(), wanted.size(), patience);
    runtime_.interrupt.check();
    for (size_t i = 0; ready > 0 && i < pipes.size(); ++i) {
      if (wanted[i + 1].revents == 0) continue;
      Source& source = *pipes[i];
      const size_t count = source.pipe.read(block.room(1 << 20), 1 << 20);
      source.file.write({block.data(), count});
      source.seen.size += count;
      bytes += count;
      if ((source.isLast = count == 0)) source.pipe = File();
    }
    if (left <= 0 || (patience == 0 && ready == 0)) return;
  }
}

/// False if a folder could not be listed, which may pass: it is empty, or a file in it is being compressed.
bool FollowedInput::list() {
  bool isWhole = true;
  std::string notes;
  listed_.clear();
  for (const std::filesystem::path& path : paths_) {
    try {
      const auto note = [&notes](std::string_view line) { notes += concat(line, '\n'); };
      std::ranges::move(listInputFiles({&path, 1}, read_.format, note), std::back_inserter(listed_));
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::Cancelled) throw;
      if (std::error_code unknown; !std::filesystem::exists(path, unknown)) continue;
      notes += concat("note: waiting, as ", error.what(), '\n');
      isWhole = false;
    }
  }
  if (std::exchange(lastNotes_, notes) != notes && !notes.empty()) runtime_.log(notes.substr(0, notes.size() - 1));
  return isWhole;
}

std::vector<FollowedInput::Source*> FollowedInput::look() {
  const bool isWhole = list();
  std::map<std::pair<dev_t, ino_t>, Source*> known;
  for (Source& source : sources_) {
    if (source.isPipe) continue;
    known.emplace(source.id, &source);
    source.isListed = source.isListed && !isWhole;
  }
  std::vector<std::pair<Source*, struct stat>> found;
  for (const InputFile& file : listed_) {
    if (file.archive != nullptr)
      throw Error::usage(concat(file.archive->file.string(), " is an archive, which cannot be followed: unpack it"));
    struct stat status {};
    if (::stat(file.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    Source*& source = known[idOf(status)];
    if (source == nullptr && hasWaitingWrites(file.path))
      throw Error(
          concat(file.name, " has writes waiting beside it: read it once with `mapfold find`, and start again"));
    if (source == nullptr) source = &sources_.emplace_back(Source{file, idOf(status), count_++});
    source->input = file;
    source->isListed = true;
    found.emplace_back(source, status);
  }

  // Those that have lost their names come first, since a new file may take over from one.
  for (Source& source : sources_) {
    if (source.isListed) continue;
    source.isOrphan = !source.file.isOpen() || source.file.status().st_nlink == 0;
    if (source.file.isOpen()) examine(source, source.file.status());
    source.isLast = source.seen == source.read && quietTime(source) > kLinePatience;
  }
  for (const auto& [source, status] : found) {
    source->isLast = source->isOrphan = false;
    examine(*source, status);
  }

  std::vector<Source*> due;
  for (auto source = sources_.begin(); source != sources_.end();) {
    const bool canBeRead = source->isListed || source->file.isOpen();
    if (canBeRead && isDue(*source) && isReady(*source)) due.push_back(&*source);
    if (source->isListed || (canBeRead && (isDue(*source) || quietTime(*source) < kRotationPatience))) {
      ++source;
      continue;
    }
    std::erase(open_, &*source);
    source->file = File();
    source->id = {};
    source->isOrphan = true;
    hasLost_ = hasLost_ || source->read.size != 0;
    past_.splice(past_.begin(), sources_, source++);
  }
  while (past_.size() > kMostPastFiles) past_.pop_back();
  return due;
}

void FollowedInput::examine(Source& source, const struct stat& status) {
  const std::chrono::system_clock::time_point changed(std::chrono::duration_cast<std::chrono::system_clock::duration>(
      seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec)));
  if ((changed == source.changed && static_cast<uint64_t>(status.st_size) == source.seen.size) || !reopen(source))
    return;
  source.changed = changed;
  const uint64_t size = wholeSize(source.file, source.input.path);
  if (!source.read.fit(source.file, size)) {
    tell(source.input.name + " was truncated or rewritten, and is read from its start. What it had stays counted");
    hasLost_ = true;
    past_.push_front({.input = source.input,
                      .id = source.id,
                      .number = source.number,
                      .isOrphan = true,
                      .isPlain = source.isPlain,
                      .read = source.read,
                      .seen = source.read,
                      .at = source.at});
    source.number = count_++;
    source.read = {};
    source.at = {};
    source.isPlain = true;
  }
  source.seen = Samples::of(source.file, size);
  if (source.read.size == 0 && source.isListed) inherit(source);
  if (source.isPlain || !isDue(source)) return;
  throw Error(concat(source.input.name, " has grown, but a file that is decompressed or converted can only be read ",
                     "whole: follow a plain file in UTF-8"));
}

/// A file that starts with all of one that is gone is its copy, as an editor or rsync leaves, and must not count twice.
void FollowedInput::inherit(Source& heir) {
  for (std::list<Source>* list : {&sources_, &past_}) {
    for (Source& gone : *list) {
      if (!gone.isOrphan || gone.id == heir.id || gone.read.size == 0) continue;
      // Short files may well be alike by chance.
      if (gone.read.size < kSampleBytes && gone.input.path != heir.input.path) continue;
      if (!gone.read.fit(heir.file, heir.seen.size)) continue;
      heir.number = gone.number;
      heir.isPlain = gone.isPlain;
      heir.read = std::exchange(gone.read, {});
      heir.at = std::exchange(gone.at, {});
      gone.seen = {};
      gone.file = File();
      return;
    }
  }
  const auto isPredecessor = [&heir](const Source& gone) {
    return gone.isOrphan && gone.read.size != 0 && gone.input.path == heir.input.path;
  };
  if (heir.seen.size != 0 && std::ranges::any_of(sources_, isPredecessor))
    tell(heir.input.name + " was replaced, and is read from its start. What it had stays counted");
}

/// A compressed file waits until it is complete, and is passed over if it holds a file that has been followed.
bool FollowedInput::isReady(Source& source) {
  if (source.isPipe || FileName(source.input.path).compression == Compression::None) return true;
  const auto isGone = [](const Source& other) { return other.isOrphan && other.seen.size != 0; };
  const bool mayBeCopy = std::ranges::any_of(sources_, isGone) || std::ranges::any_of(past_, isGone);
  if (!mayBeCopy && quietTime(source) > kCopyPatience) return true;
  std::string head;
  uint64_t size = 0;
  try {
    const OpenedInput opened = InputOpener({read_.encoding, runtime_.memory}).open(open(source));
    if (opened.stream == nullptr) return true;
    std::string block(runtime_.chunkBytes + kSampleBytes, '\0');
    for (size_t count = 0; (count = opened.stream->read(block.data(), block.size())) != 0; size += count) {
      runtime_.interrupt.check();
      head.append(block, 0, std::min<size_t>(count, kSampleBytes - head.size()));
    }
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Cancelled) throw;
    return quietTime(source) > kCopyPatience;
  }
  for (std::list<Source>* list : {&sources_, &past_}) {
    for (const Source& gone : *list) {
      if (!isGone(gone) || gone.seen.size != size || gone.seen.head != digestOf(head)) continue;
      tell(concat(source.input.name, " holds what ", gone.input.name, " had, and is passed over"));
      source.read = source.seen;
      source.isPlain = false;
      return false;
    }
  }
  return true;
}

bool FollowedInput::reopen(Source& source) {
  if (source.file.isOpen()) return true;
  File file(::open(source.input.path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), source.input.name);
  if (!file.isOpen() && errno != ENOENT) throw systemError("open " + source.input.name);
  if (!file.isOpen() || idOf(file.status()) != source.id) return false;
  if (open_.size() >= kMostOpenFiles) {
    const auto oldest = std::ranges::min_element(
        open_, {}, [](const Source* each) { return std::pair(!each->isListed, each->changed); });
    (*oldest)->file = File();
    open_.erase(oldest);
  }
  source.file = std::move(file);
  open_.push_back(&source);
  return true;
}

InputFile FollowedInput::open(Source& source) {
  if (!reopen(source)) throw Error(concat("cannot open ", source.input.name, ": it has gone"));
  File copy(::fcntl(source.file.descriptor(), F_DUPFD_CLOEXEC, 0), source.input.name);
  if (!copy.isOpen()) throw systemError("open " + source.input.name);
  InputFile file = source.input;
  file.pinned = std::make_shared<const SteadyFile>(std::move(copy), file.path);
  file.stretch = source.stretch = std::make_shared<Stretch>(Stretch{source.at, source.seen.size, !source.isLast});
  file.size = source.seen.size - source.at.offset;
  if (source.isPipe && source.at.offset == 0 &&
      InputOpener({read_.encoding, runtime_.memory}).open(file).stream != nullptr) {
    throw Error::usage(concat(option("Options::follow"), " reads a pipe as it is, but ", file.name,
                              " is compressed or not in UTF-8: pass it through gzip -dc or iconv first"));
  }
  return file;
}

void FollowedInput::advance(Source& source) {
  const std::optional<Bookmark> reached = std::exchange(source.stretch, nullptr)->reached;
  source.read = source.seen;
  source.isPlain = reached.has_value();
  if (reached) source.at = *reached;
  // Nothing can follow what was read as a file's end.
  if (source.isLast && !source.isPipe) source.file = File();
  // A table is kept, since a later cell may change the type of a column.
  if (!source.isPipe || source.input.format == InputFormat::Csv) return;
  hasLost_ = true;
  ::fallocate(source.file.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
              static_cast<off_t>(source.at.offset));
}

bool FollowedInput::dropIfGone(Source& source) {
  if (source.isPipe) return false;
  if (reopen(source) && source.seen.fit(source.file, static_cast<uint64_t>(source.file.status().st_size))) return false;
  source.seen = source.read;
  source.changed = {};
  return true;
}

bool FollowedInput::rewind() {
  const auto isLost = [](const Source& source) { return !source.isListed && !source.file.isOpen(); };
  if (hasLost_ || std::ranges::any_of(sources_, isLost)) return false;
  for (Source& source : sources_) {
    source.read = {};
    source.at = {};
    source.isPlain = true;
  }
  return true;
}

void FollowedInput::tell(const std::string& note) { runtime_.log("note: " + note); }

}  // namespace mapfold
