#pragma once

#include <optional>
#include <string>

#include "store/collection_writer.hpp"
#include "store/document_walk.hpp"

namespace mapfold {

/// Writes a collection that exists anew, and keeps the bytes of all that it is not told to change: other documents,
/// spacing and comments. Nothing happens without `commit`.
class CollectionEditor {
 public:
  CollectionEditor(const WriteTurn& turn, const Interrupt& interrupt, size_t maxDocumentBytes);

  /// Missing at the end. The one before is kept, unless it was replaced or removed.
  Value next();
  void replace(Value document);
  void remove();
  /// After the last document.
  void add(Value document);
  void commit();

 private:
  void passGap(bool keeps);
  void passRest();
  void write(std::string_view bytes);
  void writeDocument(Value document);

  size_t maxDocumentBytes_;
  Content content_;
  DocumentWalk walk_;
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
