#include "input/json/json_chunk.hpp"
#include "input/chunks/bad_lines.hpp"

namespace mapfold {

void JsonChunkParser::read() {
  relaxed_.restart(chunk_.text);
  layout_ = chunk_.layout;
  indexed_ = strict_.index(chunk_.text);
  for (bool more = true; more;) {
    size_t start = kNone;
    try {
      more = readItems(start);
    } catch (const SyntaxError& fault) {
      more = faults_.skipOrThrow(relaxed_, start, fault);
    }
  }
}

/// Reads one item, or a run of plain ones. False at the end. `start` is set while the first document of a line is read.
bool JsonChunkParser::readItems(size_t& start) {
  const Layout::Item item = layout_.next(relaxed_);
  if (item == Layout::Item::End) {
    if (chunk_.whole) layout_.checkClosed(relaxed_);
    return false;
  }
  const bool topLevel = layout_.atTopLevel();
  const bool wanted = item == Layout::Item::Document;
  relaxed_.skipSpace();
  size_t offset = relaxed_.position();
  bool parsed = indexed_ && offset < chunk_.text.size() && strict_.seek(offset);
  const size_t maxBytes = chunker_.settings().maxDocumentBytes;
  Value value;  // stays missing if the scan fills the row
  const bool keyed = layout_.isKeyed();
  if (keyed) keys_.startRun(chunk_.text, offset, layout_.key());
  if (parsed && wanted && !batch_.wantsWhole()) {
    using Separator = ShapeScan::Separator;
    const Separator separator = topLevel ? (skipBad_ ? Separator::LineEnd : Separator::None) : Separator::Comma;
    const ShapeScan::Stop stop = scan_.readRun(separator, maxBytes, offset, keyed ? &keys_ : nullptr);
    if (stop == ShapeScan::Stop::Ended) return false;
    parsed = stop == ShapeScan::Stop::Filled;
  } else if (parsed) {
    parsed = wanted ? strict_.parse(value) : strict_.skip();
  }

  if (topLevel && !(skipBad_ && followsOnLine(chunk_.text, offset, layout_.before))) start = offset;
  if (parsed) {
    relaxed_.seek(strict_.parsedEnd());
  } else {
    if (offset != relaxed_.position()) relaxed_.seek(offset);
    value = relaxed_.readValue();
  }
  if (topLevel) Layout::checkLineAfterDocument(relaxed_, offset);
  if (skipBad_ && start != kNone) {
    const size_t end = relaxed_.position();
    readRestOfLine(relaxed_, start);
    relaxed_.seek(end);
  }
  if (!wanted) return true;
  if (relaxed_.position() - offset > maxBytes) throw chunker_.tooLarge(*chunk_.file, locator_.locate(offset).line);
  if (value.exists()) return batch_.add(keyed ? keys_.documentOf(value, offset) : value, offset);
  if (keyed) keys_.complete(batch_.nextRow(), offset);
  return batch_.addRow(offset);
}

}  // namespace mapfold
