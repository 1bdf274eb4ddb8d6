#include "store/document_walk.hpp"

#include <algorithm>

#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "input/chunks/lines.hpp"
#include "input/listing/find_file.hpp"
#include "store/splice.hpp"
#include "value/json/extended_json.hpp"
#include "value/json/json_writer.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

constexpr size_t kReadBytes = 64 << 10;

void checkStorable(Value value, int depth, Arena& arena) {
  if (!value.isArray() && !value.isObject()) return;
  // A wrapper such as {"$date": {"$numberLong": ...}} and a journal's record take levels too.
  constexpr int kDeepest = kMaxNesting - 4;
  if (depth > kDeepest) throw Error(concat("a document to be stored is nested deeper than the limit of ", kDeepest));
  if (value.isArray()) {
    for (const Value element : value.elements()) checkStorable(element, depth + 1, arena);
    return;
  }
  const auto isWrapper = [&] {
    try {
      return mayBeWrapper(value.fields()) && readWrapper(value.fields(), arena).has_value();
    } catch (const Error&) {
      return true;
    }
  };
  if (isWrapper()) {
    throw refusal(Code::DollarPrefixedFieldName,
                  concat("the object ", printable(shortened(value.toString())),
                         " cannot be stored, as Extended JSON spells another type so: store a value of that type, "
                         "or name the field without the $"));
  }
  for (const Field& field : value.fields()) checkStorable(field.value, depth + 1, arena);
}

}  // namespace

Content::Content(const fs::path& path, const Interrupt& interrupt, const fs::path& tempDir)
    : name_(path), bson_(FileName(path).extension == ".bson") {
  const auto file = findInputFile(path, bson_ ? InputFormat::Bson : InputFormat::Json);
  if (!file) throw Error(concat("cannot open ", name_, ": No such file or directory"));
  input_ = InputOpener().open(*file);
  if (file->archive == nullptr && input_.file->sizeAtOpen() == 0) input_.stream = nullptr;
  plain_ = input_.stream == nullptr && FileName(path).compression == Compression::None;
  if (input_.stream == nullptr || tempDir.empty()) return;
  copy_ = File::temporary(tempDir);
  while (const size_t size = input_.stream->read(bytes_.room(kReadBytes), kReadBytes)) {
    interrupt.check();
    copy_.write({bytes_.data(), size});
    input_.end += size;
  }
  input_.stream = nullptr;
}

size_t Content::read(uint64_t offset, char* to, size_t size) const {
  if (input_.stream != nullptr) return input_.stream->read(to, size);
  size = std::min<uint64_t>(size, end() - offset);
  file().readAt(offset, to, size);
  return size;
}

StoredDocument Content::documentAt(Extent extent) {
  arena_.reset();
  file().readAt(extent.offset, bytes_.room(extent.size), extent.size);
  const std::string_view bytes(bytes_.data(), extent.size);
  ByteReader in(bytes);
  return {bson_ ? BsonReader(arena_).read(in, extent.size) : JsonReader(bytes, arena_).readValue(), bytes};
}

DocumentWalk::DocumentWalk(const Content& content, uint64_t from, const Interrupt& interrupt, size_t maxDocumentBytes)
    : content_(content), interrupt_(interrupt), maxDocumentBytes_(maxDocumentBytes), offset_(from) {
  readMore();
}

Value DocumentWalk::next() {
  gap_ = end_;
  Value document;
  while (!(content_.isBson() ? tryBson(document) : tryJson(document))) {
    if (window_.size() - gap_ > maxDocumentBytes_ + kReadBytes) {
      fail(gap_, concat("a document is larger than the limit of ", maxDocumentBytes_ >> 20, " MiB: see ",
                        option("Execution::memory")));
    }
    readMore();
  }
  return document;
}

bool DocumentWalk::tryJson(Value& document) {
  arena_.reset();
  json_.restart(window_.view());
  json_.seek(gap_);
  Layout layout = layout_;
  try {
    if (layout.next(json_) == Layout::Item::End) {
      if (ended_) layout.checkClosed(json_);
      start_ = end_ = window_.size();
      document = {};
      return ended_;
    }
    json_.skipSpace();
    start_ = json_.position();
    document = json_.readValue();
    end_ = json_.position();
    if (!ended_ && !json_.skipSpace()) return false;
    json_.seek(end_);
    if (layout.atTopLevel()) Layout::checkLineAfterDocument(json_, start_);
  } catch (const SyntaxError& fault) {
    // One that the window's end caused goes away, or moves, with more bytes.
    const bool again = !fault.atEnd && std::exchange(lastFault_, offset_ + fault.offset) == offset_ + fault.offset;
    if (ended_ || again) fail(fault.offset, fault.explain(window_.view()));
    return false;
  }
  inList_ = layout.inList();
  layout_ = std::move(layout);
  return true;
}

bool DocumentWalk::tryBson(Value& document) {
  arena_.reset();
  start_ = end_ = gap_;
  ByteReader in(window_.view().substr(gap_));
  const bool whole = in.rest().size() >= 4 && loadBytes<uint32_t>(in.rest().data()) <= in.rest().size();
  if (!whole && (!ended_ || in.atEnd())) return ended_;
  try {
    document = bson_.read(in, maxDocumentBytes_);
  } catch (const Error& error) {
    fail(gap_, concat("this BSON document cannot be read: ", error.what()));
  }
  end_ = window_.size() - in.rest().size();
  ++line_;
  return true;
}

void DocumentWalk::readMore() {
  interrupt_.check();
  if (!content_.isBson()) line_ += countLineEnds(window_.view().substr(0, gap_));
  window_.dropFront(gap_);
  offset_ += std::exchange(gap_, 0);
  // Doubling keeps a huge document linear.
  for (const size_t goal = 2 * window_.size() + kReadBytes; !ended_ && window_.size() < goal;) {
    const size_t size = content_.read(offset_ + window_.size(), window_.room(kReadBytes), kReadBytes);
    window_.grow(size);
    ended_ = size == 0;
  }
}

void DocumentWalk::fail(size_t at, std::string_view cause) const {
  const uint64_t line = line_ + (content_.isBson() ? 0 : countLineEnds(window_.view().substr(0, at)));
  throw Error(concat(content_.name(), ':', line, ": ", cause, "\nMend it before the collection is changed."));
}

void appendStored(Buffer& out, Value document, bool bson, size_t maxDocumentBytes, std::string_view old) {
  Arena arena;
  checkStorable(document, 1, arena);
  const size_t start = out.size();
  if (old.empty()) {
    bson ? appendBson(out, document) : appendJson(out, document, JsonStyle::KeepTypes);
  } else {
    bson ? appendSplicedBson(out, old, document) : appendSplicedJson(out, old, document);
  }
  if (out.size() - start <= maxDocumentBytes) return;
  throw failure(Code::BsonObjectTooLarge,
                concat("the document with _id ", printable(shortened(document["_id"].toString())),
                       " is larger than the limit of ", maxDocumentBytes >> 20, " MiB, so it could not be read back"));
}

}  // namespace mapfold
