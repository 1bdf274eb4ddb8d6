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
    /// If it exists, only a document with this `_id` can match.
    Value id{};
    bool many = false;
    /// Appends bytes, of which the least choose the one document. Empty: the first.
    std::function<void(Value document, Buffer& key)> order{};
  };

  /// The allowance, which must outlive it, is for the indexes of `_id`.
  LiveCollection(std::filesystem::path folder, std::string name, Allowance& allowance);
  ~LiveCollection();

  /// False if it exists.
  bool create(const Runtime& runtime);
  /// These two create it if need be. Returns the positions of the documents whose `_id` was taken.
  std::vector<size_t> insert(const Runtime& runtime, const Insertion& insertion);
  /// Needs and checks no `_id`, and stores all of the documents or none.
  void append(const Runtime& runtime, std::span<const Value> documents);
  /// Makes all changes or none.
  void edit(const Runtime& runtime, const Edit& edit);
  /// The document with the `_id`, or missing. None where a scan is the better way to find it.
  std::optional<OwnedValue> lookUp(const Runtime& runtime, Value id);
  /// False if there was no such collection.
  bool drop(const Runtime& runtime);

  /// Makes its writes outlast a power cut.
  void sync();
  /// Syncs its writes, brings them into the collection's file and removes the side files.
  void settle(const Interrupt& interrupt);
  bool isSettled() const { return settled_; }
  /// Closes its files and frees its index, until the next call.
  void rest();
  /// What settling would have to write.
  uint64_t bytesToSettle() const;

 private:
  class Lock;

  void beginWrite();
  void rewrite(const Runtime& runtime, const Edit& edit);
  void keepJournalShort(const Interrupt& interrupt);

  std::filesystem::path folder_;
  std::string name_;
  Allowance& allowance_;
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

/// One whole write, for a caller that keeps no `LiveCollection`.
void appendDocuments(const Runtime& runtime, const std::filesystem::path& folder, const std::string& name,
                     std::span<const Value> documents);
bool dropCollection(const Runtime& runtime, const std::filesystem::path& folder, const std::string& name);

}  // namespace mapfold
