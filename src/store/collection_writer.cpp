#include "store/collection_writer.hpp"

#include <algorithm>

#include "input/bytes/compressors.hpp"
#include "input/listing/open_input.hpp"
#include "value/json/extended_json.hpp"
#include "value/limits.hpp"

namespace mapfold {

namespace {

constexpr size_t kWriteBytes = 256 << 10;

/// Whether JSON that starts so is a list of documents.
bool startsList(std::string_view text) {
  const auto nextToken = [&text] {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    const char token = text.empty() ? '\0' : text[0];
    text.remove_prefix(std::min<size_t>(1, text.size()));
    return token;
  };
  return nextToken() == '[' && std::string_view("{[]").find(nextToken()) != std::string_view::npos;
}

/// Wrappers such as {"$date": {"$numberLong": ...}} count too, so only the text can tell.
void checkNesting(std::string_view json) {
  int depth = 0;
  bool inString = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (c == '\\') ++at;
    if (c == '"') inString = !inString;
    if (!inString) depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
    if (depth > kMaxNesting)
      throw Error(concat("a document to be stored is nested deeper than the limit of ", kMaxNesting));
  }
}

/// A field that a job has named `$date` is taken for Extended JSON when it is read, which may fail.
void checkWrappers(Value value, Arena& arena) {
  if (value.isArray()) {
    for (const Value element : value.elements()) checkWrappers(element, arena);
  } else if (value.isObject()) {
    for (const Field& field : value.fields()) checkWrappers(field.value, arena);
    if (mayBeWrapper(value.fields())) readWrapper(value.fields(), arena);
  }
}

}  // namespace

void appendReadable(Buffer& out, Value document, Output::Encoding encoding) {
  const bool bson = encoding == Output::Encoding::Bson;
  const size_t start = out.size();
  encodeDocument(out, encoding, document);
  if (out.size() - start > kMaxDocumentBytes) {
    throw Error(
        concat("the document with _id ", shortened(document["_id"].toString()),
               " is larger than the limit of 256 MiB, so it could not be read back: print the results instead"));
  }
  if (out.size() - start > 2 * kMaxNesting) checkNesting(bson ? document.toString() : out.view().substr(start));
  try {
    Arena arena;
    if (!bson && out.view().find('$', start) != std::string_view::npos) checkWrappers(document, arena);
  } catch (const Error& error) {
    throw Error(concat("a document to be stored could not be read back: ", error.what()));
  }
}

CollectionWriter::CollectionWriter(const WriteTurn& turn, const Interrupt& interrupt)
    : interrupt_(interrupt), file_(turn) {
  const FileName name(turn.file());
  bson_ = name.format() == InputFormat::Bson;
  Compression compression = name.compression;
  try {
    if (turn.exists()) {
      const OpenedInput old =
          InputOpener().open({turn.file(), turn.file(), "", bson_ ? InputFormat::Bson : InputFormat::Json});
      if (compression == Compression::None) compression = old.compression;
      array_ = !bson_ && startsList(old.readStart(4096));
    }
  } catch (const Error&) {
    array_ = false;  // a damaged file can still be replaced
  }
  compressor_ = makeCompressor(compression, [this](std::string_view bytes) { file_.write(bytes); });
}

CollectionWriter::~CollectionWriter() = default;

void CollectionWriter::copy(std::string_view bytes) {
  array_ = false;
  pending_.append(bytes);
  if (pending_.size() >= kWriteBytes) flush(false);
}

void CollectionWriter::append(Value document, Output::Encoding encoding) {
  // An array that starts with any other value would be read as one document.
  if (documents_ == 0 && !document.isObject() && !document.isArray()) array_ = false;
  if (array_) pending_.append(documents_ == 0 ? "[\n" : ",\n");
  // On a line of its own, such an array would be read as a list of documents.
  const bool wrap = !bson_ && !array_ && document.isArray() && startsList(document.toString());
  if (wrap) pending_.push('[');
  appendReadable(pending_, document, bson_ ? Output::Encoding::Bson : encoding);
  if (array_ || wrap) pending_.truncate(pending_.size() - 1);
  if (wrap) pending_.append("]\n");
  ++documents_;
  if (pending_.size() >= kWriteBytes) flush(false);
}

void CollectionWriter::flush(bool last) {
  interrupt_.check();
  compressor_->write(pending_.view(), last);
  pending_.clear();
}

uint64_t CollectionWriter::commit() {
  if (array_) pending_.append(documents_ == 0 ? "[]\n" : "\n]\n");
  flush(true);
  file_.commit();
  return documents_;
}

}  // namespace mapfold
