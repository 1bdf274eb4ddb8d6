#include "rerun/followed_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>

#include "base/option_names.hpp"
#include "input/bytes/append_mark.hpp"
#include "input/listing/open_input.hpp"
#include "store/waiting_writes.hpp"

namespace mapfold {
namespace {

using std::chrono::seconds;

constexpr size_t kMostOpenFiles = 128;
constexpr size_t kMostPastFiles = 64;
constexpr uint64_t kMostPipedBytes = 32 << 20;
/// For so long a writer may still finish a line of a rotated file, or add to it at all.
constexpr seconds kLinePatience{2};
constexpr seconds kRotationPatience{60};

std::pair<dev_t, ino_t> idOf(const struct stat& status) { return {status.st_dev, status.st_ino}; }

bool hasRest(const FollowedFile& source) { return source.isPlain && source.at.offset < source.read.size; }

bool isDue(const FollowedFile& source) {
  return source.seen.size > source.read.size || (source.isLast && hasRest(source));
}

}  // namespace

FollowedInput::FollowedInput(const Runtime& runtime, const CollectionData& input, std::stop_token stop)
    : runtime_(runtime), read_(input.read), stop_(std::move(stop)) {
  for (const auto& path : input.inputPaths()) {
    std::error_code unknown;
    const auto status = std::filesystem::status(path, unknown);
    if (path != "-" && !is_other(status)) {
      if (!is_directory(status)) listInputFiles({&path, 1}, read_.format, {});  // it has to exist at the start
      paths_.push_back(path);
      continue;
    }
    FollowedFile& source =
        sources_.emplace_back(FollowedFile{.input = listInputFiles({&path, 1}, read_.format, {}).at(0),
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
  return !hasFiles() && std::ranges::none_of(sources_, [](const FollowedFile& source) { return source.pipe.isOpen(); });
}

void FollowedInput::wait(Clock::time_point until, bool isEager) {
  const File stopped(::eventfd(0, EFD_CLOEXEC), "");
  const std::stop_callback wake(stop_, [&stopped] { ::eventfd_write(stopped.descriptor(), 1); });
  Buffer block;
  for (uint64_t bytes = 0; !hasEnded() && bytes < kMostPipedBytes;) {
    std::vector<pollfd> wanted = {{stopped.descriptor(), POLLIN, 0}};
    std::vector<FollowedFile*> pipes;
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
      FollowedFile& source = *pipes[i];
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

std::vector<FollowedFile*> FollowedInput::look(FollowedFile::Time now) {
  now_ = now;
  const bool isWhole = list();
  std::map<std::pair<dev_t, ino_t>, FollowedFile*> known;
  for (FollowedFile& source : sources_) {
    if (source.isPipe) continue;
    known.emplace(source.id, &source);
    source.isListed = source.isListed && !isWhole;
  }
  std::vector<std::pair<FollowedFile*, struct stat>> found;
  for (const InputFile& file : listed_) {
    if (file.archive != nullptr)
      throw Error::usage(concat(file.archive->file.string(), " is an archive, which cannot be followed: unpack it"));
    struct stat status {};
    if (::stat(file.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    FollowedFile*& source = known[idOf(status)];
    if (source == nullptr && hasWaitingWrites(file.path))
      throw Error(
          concat(file.name, " has writes waiting beside it: read it once with `mapfold find`, and start again"));
    if (source == nullptr) source = &sources_.emplace_back(FollowedFile{file, idOf(status), count_++, file.path});
    source->input = file;
    source->isListed = true;
    found.emplace_back(source, status);
  }

  // Those that have lost their names come first, since a new file may take over from one.
  for (FollowedFile& source : sources_) {
    // One that has left its folder empty may still grow.
    if (source.isListed && !isWhole && !source.isPipe && source.file.isOpen()) examine(source, source.file.status());
    if (source.isListed) continue;
    source.isOrphan = !source.file.isOpen() || source.file.status().st_nlink == 0;
    if (source.file.isOpen()) examine(source, source.file.status());
    source.isLast = source.seen == source.read && now_ - source.changed > kLinePatience;
  }
  for (const auto& [source, status] : found) {
    source->isLast = source->isOrphan = false;
    examine(*source, status);
    // What is there at the start counts as in a whole run.
    source->isNew = source->isNew && hasLooked_;
  }
  hasLooked_ = true;

  std::vector<FollowedFile*> due;
  for (auto source = sources_.begin(); source != sources_.end();) {
    const bool canBeRead = source->isListed || source->file.isOpen();
    if (canBeRead && isDue(*source) && isReady(*source)) due.push_back(&*source);
    if (source->isListed || (canBeRead && (isDue(*source) || now_ - source->changed < kRotationPatience))) {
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

void FollowedInput::examine(FollowedFile& source, const struct stat& status) {
  const std::chrono::system_clock::time_point changed(std::chrono::duration_cast<std::chrono::system_clock::duration>(
      seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec)));
  if ((changed == source.changed && static_cast<uint64_t>(status.st_size) == source.seen.size) || !reopen(source))
    return;
  source.changed = changed;
  const uint64_t size = wholeSize(source.file, source.input.path);
  // These come first, so that the check of what was read also vouches for them.
  std::string head = Samples::headOf(source.file, size);
  const Samples seen = Samples::of(source.file, size, head);
  if (!source.read.fit(source.file, size, head)) takeTruncation(source);
  if (std::exchange(source.seen, seen) == seen) return;
  if (source.isCopy) source.restart();
  if (!source.isPlain) {
    throw Error(concat(source.input.name, " has grown, but a file that is decompressed or converted can only be read ",
                       "whole: follow a plain file in UTF-8"));
  }
  source.isNew = source.read.size == 0 && source.at.offset == 0;
  source.isPacked = false;
  source.original.reset();
  source.head = std::move(head);
}

void FollowedInput::takeTruncation(FollowedFile& source) {
  tell(source.input.name + " was truncated or rewritten, and is read from its start. What it had stays counted");
  const auto twin = std::ranges::find_if(sources_, [&](const FollowedFile& other) {
    return other.origin != source.origin && other.read.size != 0 && !other.isCopy && startAlike(other, source);
  });
  if (twin != sources_.end()) tellDoubt(*twin, source);
  hasLost_ = true;
  FollowedFile& gone = past_.emplace_front(std::move(source));
  source = {.input = gone.input,
            .id = gone.id,
            .number = count_++,
            .origin = gone.input.path,
            .file = std::exchange(gone.file, File()),
            .isListed = gone.isListed,
            .isOrphan = gone.isOrphan,
            .changed = gone.changed};
  gone.isOrphan = gone.wasTruncated = true;
}

bool FollowedInput::isReady(FollowedFile& source) {
  if (source.isPipe || source.read.size != 0) return true;
  // A compressed file waits until it is complete. If it stays broken, reading it names the fault.
  if (FileName(source.input.path).compression != Compression::None && !source.isPacked && !unpack(source))
    return now_ - source.changed > kCopyPatience;
  return !source.isNew || admit(source);
}

bool FollowedInput::unpack(FollowedFile& source) {
  if (!reopen(source)) return false;
  const bool isComplete = !source.isNew && now_ - source.changed > kCopyPatience;
  try {
    UnpackedStart start(source.file, source.input, isComplete ? Samples::kBytes : UINT64_MAX, runtime_.memory,
                        runtime_.interrupt);
    source.isPacked = start.wasPacked;
    source.head = std::move(start.head);
    source.unpacked = isComplete ? Samples() : start.samples;
    return true;
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Cancelled) throw;
    return false;
  }
}

Kinship FollowedInput::closestKin(FollowedFile& newcomer) {
  const Kinship::StartsWith startsWith = [&](const Samples& start) {
    if (!reopen(newcomer)) return false;
    if (!newcomer.isPacked) return start.fit(newcomer.file, newcomer.seen.size);
    return UnpackedStart(newcomer.file, newcomer.input, start.size, runtime_.memory, runtime_.interrupt).samples ==
           start;
  };
  const Kinship::Reopen opener = [this](FollowedFile& other) { return reopen(other); };
  Kinship closest;
  for (std::list<FollowedFile>* list : {&sources_, &past_}) {
    for (FollowedFile& other : *list) {
      if (const Kinship kin = Kinship::of(newcomer, other, startsWith, opener); kin.isCloserThan(closest))
        closest = kin;
    }
  }
  return closest;
}

/// Whether there is something to read in it now.
bool FollowedInput::admit(FollowedFile& newcomer) {
  using Kind = Kinship::Kind;
  const Kinship kin = closestKin(newcomer);
  const std::string& name = newcomer.input.name;
  if (kin.kind == Kind::Repeats || kin.kind == Kind::Unfinished) {
    // A large copy is synced to the disk before its original is truncated.
    const bool isLong = kin.shared >= Samples::kBytes;
    if (!newcomer.waitsSince && isLong) tell(concat(name, " waits, as it may be a copy of ", kin.other->input.name));
    if (!newcomer.waitsSince) newcomer.waitsSince = now_;
    if (kin.kind == Kind::Repeats) newcomer.original = kin.other->number;
    const auto waited = now_ - (kin.kind == Kind::Repeats ? newcomer.changed : *newcomer.waitsSince);
    if (waited < (isLong ? kRotationPatience : kCopyPatience)) return false;
  }
  newcomer.isNew = false;
  newcomer.waitsSince.reset();
  const bool wasCopy = std::exchange(newcomer.isCopy, kin.kind == Kind::Within);
  const auto isPredecessor = [&newcomer](const FollowedFile& gone) {
    return gone.isOrphan && gone.read.size != 0 && gone.input.path == newcomer.input.path && &gone != &newcomer;
  };
  if (kin.kind >= Kind::Within) {
    if (!wasCopy && name != kin.other->input.name)
      tell(concat(name, " holds what ", kin.other->input.name, " had, which does not count again"));
    if (kin.kind == Kind::Heir) inherit(newcomer, *kin.other);
    if (newcomer.isCopy) newcomer.isPlain = false;
    if (!newcomer.isPlain) newcomer.read = newcomer.seen;
  } else if (wasCopy) {
    tell(name + " was taken for a copy, but has grown otherwise, and is read from its start");
  } else if (kin.kind != Kind::None) {
    tellDoubt(newcomer, *kin.other);
  } else if (std::ranges::any_of(sources_, isPredecessor)) {
    tell(name + " was replaced, and is read from its start. What it had stays counted");
  }
  return isDue(newcomer);
}

void FollowedInput::inherit(FollowedFile& heir, FollowedFile& gone) {
  heir.number = gone.number;
  heir.origin = gone.origin;
  heir.isCopy = gone.isCopy;
  heir.isPlain = gone.isPlain;
  heir.at = std::move(gone.at);
  if (!heir.isPacked) heir.read = gone.read;
  gone.restart();
  gone.seen = {};
  gone.head.clear();
  std::erase(open_, &gone);
  gone.file = File();
}

bool FollowedInput::reopen(FollowedFile& source) {
  if (source.file.isOpen()) return true;
  File file(::open(source.input.path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), source.input.name);
  if (!file.isOpen() && errno != ENOENT) throw systemError("open " + source.input.name);
  if (!file.isOpen() || idOf(file.status()) != source.id) return false;
  if (open_.size() >= kMostOpenFiles) {
    const auto oldest = std::ranges::min_element(
        open_, {}, [](const FollowedFile* each) { return std::pair(!each->isListed, each->changed); });
    (*oldest)->file = File();
    open_.erase(oldest);
  }
  source.file = std::move(file);
  open_.push_back(&source);
  return true;
}

InputFile FollowedInput::open(FollowedFile& source) {
  if (!reopen(source)) throw Error(concat("cannot open ", source.input.name, ": it has gone"));
  File copy(::fcntl(source.file.descriptor(), F_DUPFD_CLOEXEC, 0), source.input.name);
  if (!copy.isOpen()) throw systemError("open " + source.input.name);
  InputFile file = source.input;
  file.pinned = std::make_shared<const SteadyFile>(std::move(copy), file.path);
  if (!source.isPipe && !source.seen.fit(source.file, source.seen.size)) throw source.file.rewritten();
  file.stretch = source.stretch =
      std::make_shared<Stretch>(Stretch{source.at, source.seen.size, !source.isLast, source.isPacked});
  file.size = source.seen.size - (source.isPacked ? 0 : source.at.offset);
  if (source.isPipe && source.at.offset == 0 &&
      InputOpener({read_.encoding, runtime_.memory}).open(file).stream != nullptr) {
    throw Error::usage(concat(option("Options::follow"), " reads a pipe as it is, but ", file.name,
                              " is compressed or not in UTF-8: pass it through gzip -dc or iconv first"));
  }
  return file;
}

void FollowedInput::advance(FollowedFile& source) {
  const std::optional<Bookmark> reached = std::exchange(source.stretch, nullptr)->reached;
  source.earlier = std::exchange(source.read, source.seen);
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

bool FollowedInput::dropIfGone(FollowedFile& source) {
  if (source.isPipe) return false;
  if (reopen(source) && source.seen.fit(source.file, static_cast<uint64_t>(source.file.status().st_size))) return false;
  source.seen = source.read;
  source.changed = {};
  return true;
}

bool FollowedInput::rewind() {
  const auto isLost = [](const FollowedFile& source) { return !source.isListed && !source.file.isOpen(); };
  if (hasLost_ || std::ranges::any_of(sources_, isLost)) return false;
  for (FollowedFile& source : sources_) {
    if (!source.isCopy) source.restart();
  }
  return true;
}

void FollowedInput::tell(const std::string& note) { runtime_.log("note: " + note); }

void FollowedInput::tellDoubt(const FollowedFile& copy, const FollowedFile& original) {
  tell(concat(copy.input.name, " starts as ", original.input.name,
              " did, but counts as a file of its own. If it is a copy, its documents count twice"));
}

}  // namespace mapfold
