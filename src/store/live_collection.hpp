#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/exec/runtime.hpp"
#include "mapfold/value.hpp"
#include "store/allowance.hpp"

namespace mapfold {

class Buffer;
class CollectionView;
struct GreatestId;

/// One writer's hold on a collection, through which a write costs what it changes. Inserts are appended to the file.
/// Other writes, and inserts into an array or a compressed file, go to a journal until that is as large as the file, or
/// until anyone scans the collection. A write that has returned outlives the process.
///
/// Each call takes the folder's lock and notices what other writers did. It is for one thread at a time.
class LiveCollection {
 public:
  struct Insertion {
    /// Each has an `_id`.
    std::span<const Value> documents;
    /// Stops at the first `_id` that is taken.
    bool ordered = true;
    /// They were just made, so nothing has them.
    bool idsAreNew = false;
    /// Whether a scan finds any of them, which for one insert is quicker than an index.
    std::function<bool()> scanFindsAny{};
  };

  struct Edit {
    std::function<bool(Value document)> matches;
    /// Gives the new document: missing to remove it, and none to leave it. It must keep the `_id`.
    std::function<std::optional<Value>(Value document)> change;
    /// If there are any, only documents with these `_id`s can match.
    std::vector<Value> ids{};
    bool many = false;
    /// Appends bytes, of which the least choose the one document. Empty: the first.
    std::function<void(Value document, Buffer& key)> order{};
  };

  /// The allowance, which must outlive it, is for the indexes of `_id`. With `readOnly`, `lookUp` changes no file.
  LiveCollection(std::filesystem::path folder, std::string name, Allowance& allowance, bool readOnly = false);
  ~LiveCollection();

  /// False if it exists.
  bool create(const Runtime& runtime);
  /// These two create it if need be. Returns the positions of the documents whose `_id` was taken.
  std::vector<size_t> insert(const Runtime& runtime, const Insertion& insertion);
  /// Needs no `_id`, and stores all of the documents or none. One that is taken is an error.
  void append(const Runtime& runtime, std::span<const Value> documents);
  /// Makes all changes or none.
  void edit(const Runtime& runtime, const Edit& edit);
  /// The documents with these `_id`s, in order. None where a scan is the better way to find them.
  std::optional<std::vector<OwnedValue>> lookUp(const Runtime& runtime, std::span<const Value> ids);
  /// False if there was no such collection.
  bool drop(const Runtime& runtime);

  /// Makes its writes outlast a power cut.
  void sync();
  /// Syncs its writes, brings them into the collection's file and removes the side files.
  void settle(const Interrupt& interrupt);
  bool isSettled() const { return settled_; }
  /// Closes its files and frees its index, until the next call.
  void rest();
  /// As `rest`, but it keeps the index for as long as the file stays as it is.
  void closeFiles();
  /// What settling would have to write.
  uint64_t bytesToSettle() const;

 private:
  class Lock;

  void beginWrite();
  /// False if it cannot be done so.
  bool editInJournal(const Runtime& runtime, Lock& lock, const Edit& edit);
  void rewrite(const Runtime& runtime, const Edit& edit);
  void keepJournalShort(const Interrupt& interrupt);

  std::filesystem::path folder_;
  std::string name_;
  Allowance& allowance_;
  bool readOnly_;
  std::unique_ptr<CollectionView> view_;
  /// While it rests.
  std::unique_ptr<GreatestId> greatest_;
  bool settled_ = true;
  /// The file that it has written to, or to whose journal, since it last synced.
  std::filesystem::path unsynced_;
  bool edited_ = false;
  /// Calls that an index would have served, had there been one.
  int scans_ = 0;
};

/// One whole write, for a caller that keeps no `LiveCollection`. Each thread keeps the index of the last collection.
void appendDocuments(const Runtime& runtime, const std::filesystem::path& folder, const std::string& name,
                     std::span<const Value> documents);
bool dropCollection(const Runtime& runtime, const std::filesystem::path& folder, const std::string& name);

}  // namespace mapfold
