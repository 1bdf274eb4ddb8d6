#include "store/journal.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "input/bytes/append_mark.hpp"
#include "store/collection_editor.hpp"
#include "value/json/json_writer.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> kActions = {"insert", "replace", "remove"};
constexpr std::string_view kInsert = kActions[0];
constexpr std::string_view kRemove = kActions[2];

Value checksumOfFile(const fs::path& path) {
  const File file = openForReading(path);
  uint64_t sum = 0;
  std::string block(256 << 10, '\0');
  while (const size_t size = file.read(block.data(), block.size())) sum = extendChecksum(sum, {block.data(), size});
  return static_cast<int64_t>(sum);
}

}  // namespace

fs::path Journal::pathFor(const fs::path& file) { return sideFile(file, kKind); }

void Journal::encode(Buffer& lines, Action action, Value document, size_t maxDocumentBytes, std::string_view old) {
  lines.append(concat("{\"", kActions[static_cast<size_t>(action)], "\":"));
  const Field id{"_id", document["_id"]};
  const size_t start = lines.size();
  appendStored(lines, action == Action::Remove ? Value::objectOf({&id, 1}) : document, false, maxDocumentBytes, old);
  if (lines.view().find('\n', start) != kNone) {
    const std::string text(lines.view().substr(start));
    lines.truncate(start);
    // Only a comment can have bytes that are no UTF-8, and a string cannot hold those.
    isUtf8(text) ? appendJsonString(lines, text) : appendJson(lines, document, JsonStyle::KeepTypes);
  }
  lines.append("}\n");
}

Journal::Record::Record(std::string_view line, Arena& arena) {
  const Value record = JsonReader(line, arena).readValue();
  if (!record.isObject() || record.size() != 1) return;
  name = record.fields()[0].name;
  const Value value = record.fields()[0].value;
  if (value.isString()) {
    content = {JsonReader(value.bytes(), arena).readValue(), value.bytes()};
  } else {
    content = {value, line.substr(0, line.rfind('}')).substr(line.find(':') + 1)};
  }
}

Journal::Journal(const fs::path& file, Allowance& allowance)
    : collection_(file),
      file_(openSideFile(pathFor(file), openForReading(file))),
      inode_(file_.status().st_ino),
      latest_(allowance, [this](Extent extent) { return recordAt(extent)["_id"]; }),
      inserted_(allowance, [this](Extent extent) { return recordAt(extent)["_id"]; }) {}

Value Journal::recordAt(Extent extent) {
  arena_.reset();
  file_.readAt(extent.offset, bytes_.room(extent.size), extent.size);
  lastRead_ = Record({bytes_.data(), extent.size}, arena_);
  return lastRead_.content.value;
}

uint64_t Journal::forEachRecord(uint64_t from, uint64_t to,
                                const std::function<bool(const Record&, Extent)>& visit) const {
  constexpr size_t kLineBytes = 64 << 10;
  Buffer window;
  Arena arena;
  while (from + window.size() < to) {
    const size_t size = std::min<uint64_t>(kLineBytes + window.size(), to - from - window.size());
    file_.readAt(from + window.size(), window.room(size), size);
    window.grow(size);
    std::string_view text = window.view();
    for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; arena.reset()) {
      Record record;
      try {
        record = Record(text.substr(0, end), arena);
      } catch (const SyntaxError& fault) {
        // A power cut leaves zeros in place of what was not synced.
        if (text.substr(0, end).find('\0') != std::string_view::npos) return from;
        throw Error(concat(file_.name(), " is damaged: ", fault.explain(text.substr(0, end))));
      }
      if (record.name.empty()) throw Error(concat(file_.name(), " is no journal: move it away"));
      if (!visit(record, {from, static_cast<uint32_t>(end)})) return from;
      from += end + 1;
      text.remove_prefix(end + 1);
    }
    window.dropFront(window.size() - text.size());
  }
  return from;
}

void Journal::catchUp(const Interrupt& interrupt) {
  fileSize_ = FileStamp(file_.status()).size;
  size_ = forEachRecord(size_, fileSize_, [&](const Record& record, Extent extent) {
    interrupt.check();
    const Value value = record.content.value;
    if (record.name == "together") return value < fileSize_ - extent.offset - extent.size;
    applying_ = record.name == "applying";
    if (record.name == "file") header_ = value;
    if (!value["_id"].exists()) return true;
    latest_.set(value["_id"], extent);
    if (record.name == kInsert) inserted_.set(value["_id"], extent);
    return true;
  });
}

bool Journal::fits(const FileStamp& file) const {
  return !header_.exists() || (header_["size"] == file.size && header_["modified"] == file.modified);
}

void Journal::append(std::string_view lines, const FileStamp& file) {
  if (fileSize_ != size_) truncateTo(file_, size_);
  std::string start;
  if (size_ == 0) {
    File::open(collection_.parent_path(), O_RDONLY | O_DIRECTORY).syncFolder();
    const OwnedValue header =
        object({{"size", file.size}, {"modified", file.modified}, {"checksum", checksumOfFile(collection_)}});
    start = concat("{\"file\":", header.toString(), "}\n");
  }
  if (lines.find('\n') + 1 != lines.size()) start += concat("{\"together\":", lines.size(), "}\n");
  start.empty() ? appendWhole(file_, size_, lines) : appendWhole(file_, size_, start.append(lines));
}

std::optional<StoredDocument> Journal::find(Value id) {
  if (!latest_.find(id)) return std::nullopt;
  return lastRead_.name == kRemove ? StoredDocument() : lastRead_.content;
}

std::optional<uint64_t> Journal::placeOfInserted(Value id) {
  const auto extent = inserted_.find(id);
  return extent ? std::optional(extent->offset) : std::nullopt;
}

StoredDocument Journal::current(Value document) {
  const Value id = document["_id"];
  const StoredDocument itself{document, ""};
  if (!id.exists()) return itself;
  return inserted_.find(id) ? StoredDocument() : find(id).value_or(itself);
}

void Journal::forEachInserted(const std::function<bool(Value)>& visit) {
  forEachRecord(0, size_, [&](const Record& record, Extent extent) {
    const Value id = record.content.value["_id"];
    if (record.name != kInsert || placeOfInserted(id) != extent.offset) return true;
    const Value document = find(id).value().value;
    return !document.exists() || visit(document);
  });
}

void Journal::applyTo(const WriteTurn& turn, const Interrupt& interrupt) {
  catchUp(interrupt);
  if (size_ == 0) return;
  const FileStamp stamp(openForReading(turn.file()).status());
  const Value checksum = header_["checksum"];
  const bool isForThisFile = fits(stamp) || (checksum.exists() && checksum == checksumOfFile(turn.file()));
  if (!isForThisFile && !applying_) {
    throw Error(concat(turn.file().string(), " was changed by another program while writes to it were waiting in ",
                       file_.name(), ": remove that file to drop them, or only its first line to apply them"));
  }
  CollectionEditor editor(turn, interrupt, kMaxDocumentBytes);
  // Journals from before there was a checksum have only the documents' values.
  const bool hasTexts = checksum.exists() && !editor.isBson();
  for (Value document; (document = editor.next()).exists();) {
    const Value id = document["_id"];
    if (!id.exists() || !latest_.find(id)) continue;
    const StoredDocument later = current(document);
    !later.value.exists() ? editor.remove() : hasTexts ? editor.put(later.bytes) : editor.replace(later.value);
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

}  // namespace mapfold
