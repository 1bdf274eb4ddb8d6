#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "base/arena.hpp"
#include "base/interrupt.hpp"
#include "store/id_index.hpp"
#include "store/side_files.hpp"

namespace mapfold {

class WriteTurn;

/// Writes that a collection's file does not show yet, as JSON lines in a side file. The first line describes the file,
/// and each other is `{"insert": DOCUMENT}`, `{"replace": DOCUMENT}` or `{"remove": {"_id": ID}}`. Records go by `_id`,
/// so to apply them twice does no harm. Use it only under the folder's lock, and not after it has thrown.
class Journal {
 public:
  enum class Action { Insert, Replace, Remove };

  static std::filesystem::path pathFor(const std::filesystem::path& file);
  /// Adds a line for `append`.
  static void encode(Buffer& lines, Action action, Value document, size_t maxDocumentBytes);

  /// Opens or starts the journal of a file that is no link.
  Journal(const std::filesystem::path& file, Allowance& allowance);
  Journal(const Journal&) = delete;

  uint64_t inode() const { return inode_; }
  uint64_t size() const { return size_; }
  /// Reads the records that any writer has added. A line that a kill cut short is passed over.
  void catchUp(const Interrupt& interrupt);
  /// Whether the records were written for the file as it is now.
  bool fits(const FileStamp& file) const;
  /// They count from the next `catchUp` on.
  void append(std::string_view lines, const FileStamp& file);

  // These values last until the next call.
  /// None if it has no record of the `_id`, and missing if the document is removed.
  std::optional<Value> find(Value id);
  /// What stands in the place of one of the file's documents: itself, a later version, or nothing.
  Value current(Value document);
  /// The documents that follow those of the file, until `visit` returns false.
  void forEachInserted(const std::function<bool(Value)>& visit);

  /// Writes the collection anew with all records.
  void applyTo(const WriteTurn& turn, const Interrupt& interrupt);

 private:
  Value recordAt(Extent extent);
  /// Until `visit` returns false, or a line is not whole. Returns the offset reached.
  uint64_t forEachRecord(uint64_t from, uint64_t to, const std::function<bool(const Field&, Extent)>& visit) const;

  File file_;
  uint64_t inode_;
  uint64_t size_ = 0;
  uint64_t fileSize_ = 0;
  OwnedValue header_;
  /// The last record says that a writer was about to replace the file.
  bool applying_ = false;
  Buffer bytes_;
  Arena arena_;
  Field lastRead_;
  IdIndex latest_;
  IdIndex inserted_;
};

/// The journal of a file, or of the one that it links to, if there is one.
std::optional<std::filesystem::path> findJournal(const std::filesystem::path& file);
/// Brings all that other writers have left in side files into the collection's file, and removes those.
void settleCollection(const WriteTurn& turn, const Interrupt& interrupt);
/// Does so before a file is read, if it has a journal.
void settleBeforeReading(const std::filesystem::path& file, const Interrupt& interrupt);

}  // namespace mapfold
