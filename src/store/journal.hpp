#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "base/arena.hpp"
#include "base/interrupt.hpp"
#include "store/document_walk.hpp"
#include "store/id_index.hpp"
#include "store/side_files.hpp"

namespace mapfold {

class WriteTurn;

/// Writes that a collection's file does not show yet, as JSON lines in a side file. The first line describes the file,
/// and each other is `{"insert": DOCUMENT}`, `{"replace": DOCUMENT}` or `{"remove": {"_id": ID}}`. A document has the
/// very text that the file will get, as a string if that takes several lines. `{"together": BYTES}` makes the next
/// lines count only if all are there. Records go by `_id`, so to apply them twice does no harm.
///
/// Use it only under the folder's lock, and not after it has thrown.
class Journal {
 public:
  static constexpr std::string_view kKind = "journal";
  enum class Action { Insert, Replace, Remove };

  static std::filesystem::path pathFor(const std::filesystem::path& file);
  /// Adds a line for `append`. `old` is as for `appendStored`.
  static void encode(Buffer& lines, Action action, Value document, size_t maxDocumentBytes, std::string_view old = {});

  /// Opens or starts the journal of a file that is no link.
  Journal(const std::filesystem::path& file, Allowance& allowance);
  Journal(const Journal&) = delete;

  uint64_t inode() const { return inode_; }
  uint64_t size() const { return size_; }
  /// Reads the records that any writer has added. A line that a kill cut short is passed over.
  void catchUp(const Interrupt& interrupt);
  /// Whether the file is untouched since the first record. If not, it may still be a copy, which `applyTo` finds out.
  bool fits(const FileStamp& file) const;
  /// They count from the next `catchUp` on.
  void append(std::string_view lines, const FileStamp& file);

  // These values last until the next call.
  /// None if it has no record of the `_id`, and missing if the document is removed.
  std::optional<StoredDocument> find(Value id);
  /// Grows with the place of a document among the inserted ones. None for any other.
  std::optional<uint64_t> placeOfInserted(Value id);
  /// What stands in the place of one of the file's documents: itself, a later version, or nothing.
  StoredDocument current(Value document);
  /// The documents that follow those of the file, until `visit` returns false.
  void forEachInserted(const std::function<bool(Value)>& visit);

  /// Writes the collection anew with all records.
  void applyTo(const WriteTurn& turn, const Interrupt& interrupt);

 private:
  struct Record {
    Record() = default;
    /// With no name, if the line is no record.
    Record(std::string_view line, Arena& arena);

    std::string_view name;
    StoredDocument content;
  };

  Value recordAt(Extent extent);
  /// Until `visit` returns false, or a line is not whole. Returns the offset reached.
  uint64_t forEachRecord(uint64_t from, uint64_t to, const std::function<bool(const Record&, Extent)>& visit) const;

  std::filesystem::path collection_;
  File file_;
  uint64_t inode_;
  uint64_t size_ = 0;
  uint64_t fileSize_ = 0;
  OwnedValue header_;
  /// The last record says that a writer was about to replace the file.
  bool applying_ = false;
  Buffer bytes_;
  Arena arena_;
  Record lastRead_;
  IdIndex latest_;
  IdIndex inserted_;
};

/// Brings all that other writers have left in side files into the collection's file, and removes those.
void settleCollection(const WriteTurn& turn, const Interrupt& interrupt);

}  // namespace mapfold
