#pragma once

#include <optional>
#include <string>

#include "store/collection_writer.hpp"
#include "store/document_walk.hpp"

namespace mapfold {

/// Writes a collection anew, and keeps the bytes of all that it is not told to change: other documents,
/// spacing and comments. Nothing happens without `commit`.
class CollectionEditor {
 public:
  CollectionEditor(const WriteTurn& turn, const Interrupt& interrupt, size_t maxDocumentBytes);

  bool isBson() const { return bson_; }
  /// Missing at the end. The one before is kept, unless it was replaced or removed.
  Value next();
  std::string_view bytes() const { return walk_->bytes(); }
  /// Keeps the bytes of the parts that are the same.
  void replace(Value document);
  /// Puts the bytes of a document in the place of the current one. Further calls add more behind it.
  void put(std::string_view document);
  void remove();
  /// These two add after the last document.
  void add(Value document);
  void addBytes(std::string_view document);
  void commit();

 private:
  void passGap(bool keeps);
  void passRest();
  void write(std::string_view bytes);
  std::string_view encode(Value document, std::string_view old);

  size_t maxDocumentBytes_;
  bool bson_;
  /// None for a new collection.
  std::optional<Content> content_;
  std::optional<DocumentWalk> walk_;
  CollectionWriter writer_;
  Buffer encoded_;
  bool undecided_ = false;
  bool inList_ = false;
  /// The open list has an element, so that the next needs a comma.
  bool listHasElement_ = false;
  bool atLineStart_ = true;
  bool afterRemovedLine_ = false;
  std::string lineEnd_ = "\n";
  /// What follows the last document, once that is known.
  std::optional<std::string> trailer_;
};

}  // namespace mapfold
