#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/exec/runtime.hpp"
#include "store/document_walk.hpp"
#include "store/journal.hpp"

namespace mapfold {

/// The greatest `_id` in a sound file, while that is as it was. Missing if it has none.
struct GreatestId {
  FileStamp file;
  OwnedValue id;
};

/// What a writer knows of one collection's file and its journal, kept from one write to the next. All but `lock` is
/// for the holder of the lock, and after any of it has thrown the view must go.
class CollectionView {
 public:
  enum class State {
    Current,
    Replaced,   ///< The name now leads to another file, or to none.
    Unsettled,  ///< The journal is not for this file.
  };

  /// `known` is what an earlier view had found.
  CollectionView(std::filesystem::path path, Allowance& allowance, std::optional<GreatestId> known);

  /// Takes the lock that a `WriteTurn` takes.
  void lock(const Interrupt& interrupt) const;
  void unlock() const;
  /// Learns what has happened since the lock was last held.
  State refresh(const Interrupt& interrupt);
  /// As `refresh`, but only whether the name still leads to this file.
  bool isInPlace() const;
  /// Closes its files and keeps its index, until `reopen`, which is false if the file has changed meanwhile.
  void close();
  bool reopen();

  const std::filesystem::path& target() const { return target_; }
  const FileStamp& stamp() const { return stamp_; }
  uint64_t journalBytes() const { return journal_ != nullptr ? journal_->size() : 0; }
  /// With no compression, once that is known.
  uint64_t contentBytes() const { return content_ != nullptr ? content_->end() : stamp_.size; }

  bool isIndexed() const { return ids_.has_value(); }
  /// Reads, and so validates, all that it has not read yet.
  void index(const Runtime& runtime);
  /// These need `index`. False if an `_id` is repeated or an array, so that a query for it may mean other documents, or
  /// if a document is no object.
  bool hasProperIds() const { return properIds_; }
  /// Missing if there is none. It lasts until the next call.
  Value find(Value id) { return findStored(id).value; }
  /// The documents with these `_id`s, in the collection's order. None if several take more than so many bytes.
  std::optional<std::vector<OwnedValue>> findAll(std::span<const Value> ids, size_t mostBytes);
  /// In order, until `visit` returns false.
  void forEach(const Runtime& runtime, const std::function<bool(Value)>& visit);

  /// Whether it knows, with no look at the index, that the file has none of their `_id`s. Most programs make each
  /// `_id` greater than the last, and then the index is left behind until it is needed.
  bool allFollow(std::span<const Value> documents) const;
  const std::optional<GreatestId>& greatest() const { return greatest_; }

  /// Whether `append` can be used now.
  bool canAppend(const Runtime& runtime);
  void append(const Runtime& runtime, std::span<const Value> documents);
  /// These need `index`. The first adds a line, which the second puts in the journal: all of them or none.
  void encode(const Runtime& runtime, Journal::Action action, Value document, Buffer& lines);
  void record(std::string_view lines);
  void remove() const;

 private:
  /// How the file's text begins and ends.
  struct Form {
    bool appendable = false;
    bool endsLine = true;
    std::string_view lineEnd = "\n";
  };

  StoredDocument findStored(Value id);
  Content& content(const Runtime& runtime);
  Form examine(const Runtime& runtime);
  void noticeChange();
  bool knowsGreatest() const { return greatest_ && greatest_->file == stamp_; }
  void checkWritable() const;

  std::filesystem::path path_;
  /// Where `path_` leads, if it is a symbolic link.
  std::filesystem::path target_;
  std::filesystem::path markPath_;
  std::filesystem::path journalPath_;
  Allowance& allowance_;
  File folder_;
  /// While it is open, no other file gets its inode.
  File file_;
  bool writable_ = false;
  FileStamp stamp_;
  File mark_;
  /// See `AppendMark::series`. Zero if the last change was no marked append.
  uint64_t series_ = 0;
  std::unique_ptr<Content> content_;
  std::optional<Form> form_;
  std::optional<IdIndex> ids_;
  uint64_t indexedTo_ = 0;
  bool properIds_ = true;
  /// Of the documents that are indexed.
  OwnedValue greatestIndexed_;
  std::optional<GreatestId> greatest_;
  StoredDocument lastRead_;
  std::unique_ptr<Journal> journal_;
  Buffer encoded_;
};

}  // namespace mapfold
