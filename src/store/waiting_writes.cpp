#include "store/waiting_writes.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/scratch_folder.hpp"
#include "input/bytes/append_mark.hpp"
#include "input/bytes/steady_file.hpp"
#include "input/listing/archive.hpp"
#include "input/listing/dump_metadata.hpp"
#include "input/listing/find_file.hpp"
#include "store/folder.hpp"
#include "store/journal.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

/// The file that has the side files.
fs::path followLink(const fs::path& file) {
  std::error_code unknown;
  return fs::is_symlink(file, unknown) ? fs::canonical(file, unknown) : file;
}

fs::path folderOfFile(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

/// The file that a link leads to need not be named as a collection.
fs::path asCollection(const fs::path& file) {
  const fs::path target = followLink(file);
  return FileName(target).isCollection() ? target : file;
}

bool isNamedAsCollection(const fs::path& file) { return FileName(asCollection(file)).isCollection(); }

bool mayChange(const fs::path& file) {
  const auto isWritable = [](const fs::path& path) { return ::access(path.c_str(), W_OK) == 0; };
  return isWritable(file) && isWritable(folderOfFile(file));
}

void settleInPlace(const fs::path& file, const Interrupt& interrupt) {
  const FileName name(file);
  const WriteTurn turn(folderOfFile(file), name.format() == InputFormat::Bson ? dumpedName(file) : name.collection,
                       interrupt);
}

/// If there is such a file or member. It keeps the time of a file, by which older journals know theirs.
void copyBytes(const fs::path& from, const fs::path& to, const Runtime& runtime) {
  const std::optional<InputFile> source = findInputFile(from);
  if (!source) return;
  MemberReader members(runtime.memory);
  const std::unique_ptr<ByteStream> bytes = source->archive != nullptr
                                                ? members.open({&*source, 1})
                                                : std::make_unique<FileStream>(std::make_shared<SteadyFile>(from));
  const File copy = File::open(to, O_WRONLY | O_CREAT | O_EXCL, 0600);
  std::string block(256 << 10, '\0');
  while (const size_t size = bytes->read(block.data(), block.size())) {
    runtime.interrupt.check();
    copy.write({block.data(), size});
  }
  if (source->archive == nullptr) fs::last_write_time(to, fs::last_write_time(from));
}

void settleInCopy(InputFile& file, const fs::path& original, const Runtime& runtime) {
  auto scratch = std::make_shared<const ScratchFolder>(runtime.tempDir);
  fs::path copy = scratch->path() / asCollection(file.path).filename();
  if (!isNamedAsCollection(file.path)) copy += file.format == InputFormat::Bson ? ".bson" : ".jsonl";
  {
    const File lock = file.archive == nullptr ? lockFolder(folderOfFile(original), runtime.interrupt) : File();
    copyBytes(original, copy, runtime);
    for (const std::string_view kind : {Journal::kKind, AppendMark::kKind})
      copyBytes(sideFile(original, kind), sideFile(copy, kind), runtime);
  }
  try {
    settleInPlace(copy, runtime.interrupt);
  } catch (const Error& error) {
    // Users know only the original.
    std::string cause = error.what();
    const std::string folder = scratch->path();
    for (size_t at = 0; (at = cause.find(folder)) != kNone;) cause.replace(at, folder.size(), folderOfFile(original));
    throw Error(concat(cause, file.archive != nullptr ? "; for that, unpack the archive" : ""), error.kind(),
                error.code());
  }
  file.path = copy;
  file.size = fs::file_size(copy);
  file.archive = nullptr;
  file.copy = std::move(scratch);
}

void showWrites(InputFile& file, const Runtime& runtime, bool readOnly) {
  const fs::path original = file.archive != nullptr ? file.archive->file / file.member : followLink(file.path);
  const auto hasMember = [&](std::string_view kind) {
    return file.archive->members.contains(sideFile(file.member, kind));
  };
  try {
    if (file.archive != nullptr) {
      if (hasMember(Journal::kKind) || (mayBeCut(file.size) && hasMember(AppendMark::kKind)))
        settleInCopy(file, original, runtime);
    } else if (hasWaitingWrites(original)) {
      const bool inPlace = !readOnly && isNamedAsCollection(file.path) && mayChange(original);
      inPlace ? settleInPlace(asCollection(file.path), runtime.interrupt) : settleInCopy(file, original, runtime);
    }
  } catch (const Error& error) {
    throw Error(concat(file.name, " lacks the writes in ", Journal::pathFor(original).string(), ": ", error.what()),
                error.kind(), error.code());
  }
}

bool isLeftByRename(const InputFile& file) {
  if (file.archive == nullptr) return !file.folder.empty() && isReplaced(file.path);
  const auto& members = file.archive->members;
  const auto mark = members.find(successorMark(file.member));
  return mark != members.end() && members.contains(fs::path(file.member).parent_path() / mark->second.link);
}

}  // namespace

bool hasWaitingWrites(const fs::path& file) {
  std::error_code unknown;
  const fs::path target = followLink(file);
  return fs::exists(Journal::pathFor(target), unknown) ||
         (fs::exists(sideFile(target, AppendMark::kKind), unknown) && startOfBrokenAppend(target));
}

void showAllWrites(std::vector<InputFile>& files, const Runtime& runtime, bool readOnly) {
  std::erase_if(files, [](const InputFile& file) { return !file.hasNoSideFile && isLeftByRename(file); });
  for (InputFile& file : files) {
    if (file.path != "-" && !file.hasNoSideFile) showWrites(file, runtime, readOnly);
  }
}

}  // namespace mapfold
