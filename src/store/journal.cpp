#include "store/journal.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "input/bytes/append_mark.hpp"
#include "input/listing/dump_metadata.hpp"
#include "store/collection_editor.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> kActions = {"insert", "replace", "remove"};
constexpr std::string_view kInsert = kActions[0];
constexpr std::string_view kRemove = kActions[2];

OwnedValue headerFor(const FileStamp& file) { return object({{"size", file.size}, {"modified", file.modified}}); }

}  // namespace

fs::path Journal::pathFor(const fs::path& file) { return sideFile(file, "journal"); }

void Journal::encode(Buffer& lines, Action action, Value document, size_t maxDocumentBytes) {
  lines.append(concat("{\"", kActions[static_cast<size_t>(action)], "\":"));
  const Field id{"_id", document["_id"]};
  appendStored(lines, action == Action::Remove ? Value::objectOf({&id, 1}) : document, false, maxDocumentBytes);
  lines.append("}\n");
}

Journal::Journal(const fs::path& file, Allowance& allowance)
    : file_(openSideFile(pathFor(file), openForReading(file).status())),
      inode_(file_.status().st_ino),
      latest_(allowance, [this](Extent extent) { return recordAt(extent)["_id"]; }),
      inserted_(allowance, [this](Extent extent) { return recordAt(extent)["_id"]; }) {}

Value Journal::recordAt(Extent extent) {
  arena_.reset();
  file_.readAt(extent.offset, bytes_.room(extent.size), extent.size);
  lastRead_ = JsonReader({bytes_.data(), extent.size}, arena_).readValue().fields()[0];
  return lastRead_.value;
}

uint64_t Journal::forEachRecord(uint64_t from, uint64_t to,
                                const std::function<bool(const Field&, Extent)>& visit) const {
  constexpr size_t kLineBytes = 64 << 10;
  Buffer window;
  Arena arena;
  while (from + window.size() < to) {
    const size_t size = std::min<uint64_t>(kLineBytes + window.size(), to - from - window.size());
    file_.readAt(from + window.size(), window.room(size), size);
    window.grow(size);
    std::string_view text = window.view();
    for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; arena.reset()) {
      Value record;
      try {
        record = JsonReader(text.substr(0, end), arena).readValue();
      } catch (const SyntaxError& fault) {
        // A power cut leaves zeros in place of what was not synced.
        if (text.substr(0, end).find('\0') != std::string_view::npos) return from;
        throw Error(concat(file_.name(), " is damaged: ", fault.explain(text.substr(0, end))));
      }
      if (!record.isObject() || record.size() != 1) throw Error(concat(file_.name(), " is no journal: move it away"));
      if (!visit(record.fields()[0], {from, static_cast<uint32_t>(end)})) return from;
      from += end + 1;
      text.remove_prefix(end + 1);
    }
    window.dropFront(window.size() - text.size());
  }
  return from;
}

void Journal::catchUp(const Interrupt& interrupt) {
  fileSize_ = FileStamp(file_.status()).size;
  size_ = forEachRecord(size_, fileSize_, [&](const Field& record, Extent extent) {
    interrupt.check();
    applying_ = record.name == "applying";
    if (record.name == "file") header_ = record.value;
    if (!record.value["_id"].exists()) return true;
    latest_.set(record.value["_id"], extent);
    if (record.name == kInsert) inserted_.set(record.value["_id"], extent);
    return true;
  });
}

bool Journal::fits(const FileStamp& file) const { return !header_.exists() || header_ == headerFor(file); }

void Journal::append(std::string_view lines, const FileStamp& file) {
  if (fileSize_ != size_) truncateTo(file_, size_);
  if (size_ != 0) return appendWhole(file_, size_, lines);
  File::open(fs::path(file_.name()).parent_path(), O_RDONLY | O_DIRECTORY).syncFolder();
  appendWhole(file_, 0, concat("{\"file\":", headerFor(file).toString(), "}\n", lines));
}

std::optional<Value> Journal::find(Value id) {
  if (!latest_.find(id)) return std::nullopt;
  return lastRead_.name == kRemove ? Value() : lastRead_.value;
}

Value Journal::current(Value document) {
  const Value id = document["_id"];
  if (!id.exists()) return document;
  return inserted_.find(id) ? Value() : find(id).value_or(document);
}

void Journal::forEachInserted(const std::function<bool(Value)>& visit) {
  forEachRecord(0, size_, [&](const Field& record, Extent extent) {
    if (record.name != kInsert) return true;
    const auto last = inserted_.find(record.value["_id"]);
    const Value document = last && last->offset == extent.offset ? find(record.value["_id"]).value() : Value();
    return !document.exists() || visit(document);
  });
}

void Journal::applyTo(const WriteTurn& turn, const Interrupt& interrupt) {
  catchUp(interrupt);
  if (size_ == 0) return;
  const FileStamp stamp(openForReading(turn.file()).status());
  if (!fits(stamp) && !applying_) {
    throw Error(concat(turn.file().string(), " was changed by another program while writes to it were waiting in ",
                       file_.name(), ": remove that file to drop them, or only its first line to apply them"));
  }
  CollectionEditor editor(turn, interrupt, kMaxDocumentBytes);
  for (Value document; (document = editor.next()).exists();) {
    const Value id = document["_id"];
    if (!id.exists() || !latest_.find(id)) continue;
    const Value later = current(document);
    later.exists() ? editor.replace(later) : editor.remove();
  }
  forEachInserted([&editor](Value document) {
    editor.add(document);
    return true;
  });
  append("{\"applying\":true}\n", stamp);
  file_.sync();
  editor.commit();
}

void settleCollection(const WriteTurn& turn, const Interrupt& interrupt) {
  constexpr size_t kIndexBytes = 4 << 20;
  const fs::path file = fs::weakly_canonical(fs::absolute(turn.file()));
  cutBrokenAppend(file);
  removeSideFile(sideFile(file, AppendMark::kKind));
  const fs::path journal = Journal::pathFor(file);
  if (!FileStamp::of(journal)) return;
  Allowance allowance(kIndexBytes, file.parent_path());
  if (turn.exists()) Journal(file, allowance).applyTo(turn, interrupt);
  removeSideFile(journal);
  // If a power cut brought it back, it would undo later writes.
  File::open(file.parent_path(), O_RDONLY | O_DIRECTORY).syncAfterChange();
}

static fs::path followLink(const fs::path& file) {
  std::error_code unknown;
  return fs::is_symlink(file, unknown) ? fs::canonical(file, unknown) : file;
}

std::optional<fs::path> findJournal(const fs::path& file) {
  std::error_code unknown;
  fs::path journal = Journal::pathFor(followLink(file));
  if (!fs::exists(journal, unknown)) return std::nullopt;
  return journal;
}

void settleBeforeReading(const fs::path& file, const Interrupt& interrupt) {
  const std::optional<fs::path> journal = findJournal(file);
  if (!journal) return;
  const fs::path target = followLink(file);
  // The file that a link leads to need not be named as a collection.
  const fs::path named = FileName(target).isCollection() ? target : file;
  try {
    const WriteTurn turn(named.has_parent_path() ? named.parent_path() : ".",
                         FileName(named).format() == InputFormat::Bson ? dumpedName(named) : FileName(named).collection,
                         interrupt);
  } catch (const Error& error) {
    throw Error(concat(file.string(), " lacks the writes in ", journal->string(), ": ", error.what()), error.kind(),
                error.code());
  }
}

}  // namespace mapfold
