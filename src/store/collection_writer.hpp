#pragma once

#include <memory>

#include "base/bytes.hpp"
#include "engine/exec/output.hpp"
#include "store/folder.hpp"

namespace mapfold {

class Compressor;

/// Writes a collection anew, in the form that it had: JSON lines, an array or BSON, compressed or not.
/// It refuses a document that could not be read back.
class CollectionWriter {
 public:
  CollectionWriter(const WriteTurn& turn, const Interrupt& interrupt);
  ~CollectionWriter();

  /// Adds a result, in relaxed Extended JSON.
  void add(Value document) { append(document, Output::Encoding::JsonLines); }
  /// Adds a document with the very types that it has.
  void keep(Value document) { append(document, Output::Encoding::TypedJsonLines); }
  /// Adds bytes of the content as they are. Who uses it writes all of the content so, brackets and commas too.
  void copy(std::string_view bytes);
  /// Returns the number of documents.
  uint64_t commit();

 private:
  void append(Value document, Output::Encoding encoding);
  void flush(bool last);

  const Interrupt& interrupt_;
  bool bson_ = false;
  bool array_ = false;
  WriteTurn::Replacement file_;
  std::unique_ptr<Compressor> compressor_;
  Buffer pending_;
  uint64_t documents_ = 0;
};

/// Appends a document as `Output` would, with a line end for JSON. Throws for one that could not be read back.
void appendReadable(Buffer& out, Value document, Output::Encoding encoding);

}  // namespace mapfold
