#include "store/renaming.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <optional>

#include "store/folder.hpp"
#include "store/journal.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

void moveMetadata(const fs::path& source, const fs::path& target) {
  const std::vector<fs::path> from = metadataPaths(source);
  const std::vector<fs::path> to = metadataPaths(target);
  // Beside a name that looks escaped, metadata would give the collection its old name back.
  const bool looksEscaped = FileName(target).collection.find_first_of("%+") != std::string::npos;
  for (size_t i = 0; i < from.size(); ++i) {
    if (looksEscaped || ::rename(from[i].c_str(), to[i].c_str()) != 0) removeSideFile(from[i]);
  }
}

}  // namespace

bool moveCollection(const CollectionName& from, const CollectionName& to, bool replaces, const Interrupt& interrupt) {
  for (const CollectionName& each : {from, to}) {
    if (const auto file = findCollection(each.folder, each.name); file && fs::is_symlink(*file))
      throw Error(concat(file->string(), " is a symbolic link: rename it yourself, or copy its documents"));
  }
  for (;;) {
    // This settles the target, and makes its folder.
    if (WriteTurn(to.folder, to.name, interrupt).exists() && !replaces) return false;
    // Two folders are always locked in the same order.
    const auto order = fs::canonical(to.folder) <=> fs::canonical(from.folder);
    std::optional<WriteTurn> other;
    if (std::is_lt(order)) other.emplace(to.folder, to.name, interrupt);
    const WriteTurn source(from.folder, from.name, interrupt);
    if (std::is_gt(order)) other.emplace(to.folder, to.name, interrupt);

    const auto old = findCollection(to.folder, to.name);
    if (old && (!replaces || FileStamp::of(Journal::pathFor(*old)))) continue;
    const FileName form(source.file());
    const fs::path target = to.folder / concat(to.name, form.extension, codecOf(form.compression).extension);
    if (!source.exists()) throw Error(concat("there is no collection ", from.name));
    if (!FileName(target).isCollection()) throw Error::usage(concat(to.name, " cannot name a collection"));
    openForReading(source.file()).sync();
    if (old && old->filename() != target.filename()) {
      if (::symlink(target.filename().c_str(), successorMark(*old).c_str()) != 0)
        throw systemError("replace " + old->string());
      File::open(to.folder, O_RDONLY).syncFolder();
    }
    if (::rename(source.file().c_str(), target.c_str()) != 0) {
      const Error failed = systemError("rename " + source.file().string());
      finishRename(to.folder, to.name);
      throw Error(failed);
    }
    finishRename(to.folder, to.name);
    for (const fs::path& stale : metadataPaths(old.value_or(target))) removeSideFile(stale);
    moveMetadata(source.file(), target);
    for (const fs::path& folder : {to.folder, from.folder}) File::open(folder, O_RDONLY).syncAfterChange();
    return true;
  }
}

}  // namespace mapfold
