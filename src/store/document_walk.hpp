#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "base/arena.hpp"
#include "base/interrupt.hpp"
#include "input/chunks/layout.hpp"
#include "input/listing/open_input.hpp"
#include "store/id_index.hpp"
#include "value/bson.hpp"

namespace mapfold {

struct StoredDocument {
  Value value;  ///< Missing if there is no such document.
  std::string_view bytes;
};

/// A collection's file as plain bytes, at any offset. One that is compressed or not in UTF-8 is first copied to a
/// temporary file, if `tempDir` is given, and can otherwise be read only once and in order.
class Content {
 public:
  Content(const std::filesystem::path& path, const Interrupt& interrupt, const std::filesystem::path& tempDir = {});
  Content(const Content&) = delete;

  const std::string& name() const { return name_; }
  bool isBson() const { return bson_; }
  /// It lies in the file as it is, so the file can be appended to.
  bool isPlain() const { return plain_; }
  /// Past a byte-order mark.
  uint64_t start() const { return input_.start; }
  uint64_t end() const { return input_.end; }
  void growTo(uint64_t end) { input_.end = end; }

  /// Zero at the end.
  size_t read(uint64_t offset, char* to, size_t size) const;
  /// Lasts until the next call.
  StoredDocument documentAt(Extent extent);

 private:
  const File& file() const { return copy_.isOpen() ? copy_ : input_.file->file(); }

  std::string name_;
  bool bson_;
  bool plain_;
  OpenedInput input_;
  File copy_;
  Buffer bytes_;
  Arena arena_;
};

/// Reads a collection on one thread, and unlike a scan gives the very bytes of each document and of what lies between.
class DocumentWalk {
 public:
  /// `from` is the content's start, or where it once ended.
  DocumentWalk(const Content& content, uint64_t from, const Interrupt& interrupt, size_t maxDocumentBytes);

  /// Missing at the end. It lasts until the next call, as all below does.
  Value next();
  std::string_view bytes() const { return window_.view().substr(start_, end_ - start_); }
  /// What stands before the document, or before the end.
  std::string_view gap() const { return window_.view().substr(gap_, start_ - gap_); }
  Extent extent() const { return {offset_ + start_, static_cast<uint32_t>(end_ - start_)}; }
  /// Whether the last document is an element of an array.
  bool inList() const { return inList_; }

 private:
  /// False if more bytes are needed.
  bool tryJson(Value& document);
  bool tryBson(Value& document);
  void readMore();
  [[noreturn]] void fail(size_t at, std::string_view cause) const;

  const Content& content_;
  const Interrupt& interrupt_;
  size_t maxDocumentBytes_;
  Buffer window_;
  uint64_t offset_;
  uint64_t line_ = 1;
  bool ended_ = false;
  size_t gap_ = 0;
  size_t start_ = 0;
  size_t end_ = 0;
  bool inList_ = false;
  uint64_t lastFault_ = UINT64_MAX;
  Arena arena_;
  Layout layout_;
  JsonReader json_{{}, arena_};
  BsonReader bson_{arena_};
};

/// Appends a document with its exact types, and no line end. Throws for one that would not be read back as it is.
/// `old` has the bytes of the document that it was made of, which are kept where nothing has changed.
void appendStored(Buffer& out, Value document, bool bson, size_t maxDocumentBytes, std::string_view old = {});

}  // namespace mapfold
