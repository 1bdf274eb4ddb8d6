#include "store/collection_editor.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "input/chunks/lines.hpp"

namespace mapfold {
namespace {

/// The punctuation between two documents, apart from comments.
struct Gap {
  explicit Gap(std::string_view text) {
    Arena arena;
    for (JsonReader reader(text, arena); const char token = reader.peek(); reader.take(token), ++tokens) {
      if (token == ',' && tokens == 0) comma = reader.position();
      if (token == '[') lastOpener = reader.position();
    }
  }

  size_t comma = kNone;
  size_t lastOpener = kNone;
  size_t tokens = 0;
};

}  // namespace

CollectionEditor::CollectionEditor(const WriteTurn& turn, const Interrupt& interrupt, size_t maxDocumentBytes)
    : maxDocumentBytes_(maxDocumentBytes),
      bson_(FileName(turn.file()).format() == InputFormat::Bson),
      writer_(turn, interrupt) {
  if (turn.exists()) {
    content_.emplace(turn.file(), interrupt);
    walk_.emplace(*content_, content_->start(), interrupt, maxDocumentBytes);
  } else {
    trailer_ = "";
  }
  writer_.copy(content_ && content_->start() != 0 ? kUtf8Mark : "");
}

void CollectionEditor::write(std::string_view bytes) {
  if (!bytes.empty()) atLineStart_ = isLineEnd(bytes.back());
  writer_.copy(bytes);
}

std::string_view CollectionEditor::encode(Value document, std::string_view old) {
  encoded_.clear();
  appendStored(encoded_, document, bson_, maxDocumentBytes_, old);
  return encoded_.view();
}

Value CollectionEditor::next() {
  if (undecided_) {
    passGap(true);
    write(walk_->bytes());
  }
  if (trailer_) return {};
  const Value document = walk_->next();
  undecided_ = document.exists();
  if (walk_->gap().ends_with("\r\n")) lineEnd_ = "\r\n";
  if (!document.exists()) passRest();
  return document;
}

void CollectionEditor::replace(Value document) { put(encode(document, bytes())); }

void CollectionEditor::put(std::string_view document) {
  if (undecided_) {
    passGap(true);
  } else if (!bson_) {
    write(concat(inList_ ? "," : "", lineEnd_));
  }
  write(document);
}

void CollectionEditor::remove() { passGap(false); }

/// A removed document takes its line, or its comma, with it.
void CollectionEditor::passGap(bool keeps) {
  undecided_ = false;
  std::string_view text = walk_->gap();
  if (const size_t end = text.find_first_not_of(" \t"); afterRemovedLine_ && end != kNone && isLineEnd(text[end])) {
    text.remove_prefix(nextLineStart(text, end));
  }
  const Gap gap(inList_ || walk_->inList() ? text : "");
  const bool sameList = inList_ && gap.comma != kNone && gap.tokens == 1;
  if (keeps && sameList && !listHasElement_ && !bytes().starts_with('{') && !bytes().starts_with('[')) {
    throw Error(concat("the array in ", content_->name(), " would start with ", printable(shortened(bytes())),
                       " and so be read as one document: make JSON lines of it first, with `mapfold find`"));
  }
  if (gap.comma != kNone && (!listHasElement_ || (sameList && !keeps))) {
    if (!sameList || text.find('/') != kNone) write(concat(text.substr(0, gap.comma), text.substr(gap.comma + 1)));
  } else {
    write(keeps || walk_->inList() ? text : text.substr(0, text.find_last_not_of(" \t") + 1));
  }
  inList_ = walk_->inList();
  listHasElement_ = keeps || (sameList && listHasElement_);
  afterRemovedLine_ = !keeps && !inList_ && atLineStart_;
}

/// Writes up to where a new document belongs.
void CollectionEditor::passRest() {
  std::string rest(walk_->gap());
  const Gap gap(rest);
  if (inList_) {
    if (gap.comma != kNone && !listHasElement_) rest.erase(gap.comma, 1);
    trailer_ = rest;
  } else if (gap.lastOpener != kNone) {
    write(std::string_view(rest).substr(0, gap.lastOpener + 1));
    trailer_ = rest.substr(gap.lastOpener + 1);
    inList_ = true;
    listHasElement_ = false;
  } else {
    passGap(true);
    trailer_ = "";
  }
}

void CollectionEditor::add(Value document) { addBytes(encode(document, {})); }

void CollectionEditor::addBytes(std::string_view document) {
  while (next().exists()) {
  }
  if (inList_ && std::exchange(listHasElement_, true)) write(",");
  if (!bson_ && !atLineStart_) write(lineEnd_);
  write(document);
  if (!bson_ && !inList_) write(lineEnd_);
}

void CollectionEditor::commit() {
  while (next().exists()) {
  }
  write(*trailer_);
  writer_.commit();
}

}  // namespace mapfold
