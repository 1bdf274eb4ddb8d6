#include "input/json_chunk.hpp"

#include "base/option_names.hpp"
#include "input/bad_lines.hpp"
#include "input/lines.hpp"

namespace mapfold {
namespace {

constexpr size_t kNoStart = std::string_view::npos;

bool isNamedAsTable(const InputFile& file) {
  const FileName name(file.path);
  return name.extension == ".csv" || name.extension == ".tsv";
}

bool startsTarArchive(const Chunk& chunk) {
  constexpr size_t kMagicAt = 257;
  return chunk.firstLine == 1 && chunk.text.size() > kMagicAt && chunk.text[kMagicAt - 1] == '\0' &&
         chunk.text.substr(kMagicAt).starts_with("ustar");
}

/// For a file whose first line is bad and opens no document.
std::string explainForeignFile(const InputFile& file, std::string_view line) {
  if (line.starts_with("```")) return "this is a Markdown code fence, not JSON: remove it, and the one at the end";
  if (isNamedAsTable(file) ||
      (line.find_first_of(",;\t") != std::string_view::npos && line.find(':') == std::string_view::npos)) {
    return "this looks like CSV, not JSON: convert it to JSON lines, for example with `mlr --icsv --ojsonl cat FILE`";
  }
  return concat("this is not JSON: for lines of text give ", option("--input-format", "text"), ", and for a dump ",
                option("--input-format", "bson"));
}

}  // namespace

void JsonChunkParser::read() {
  relaxed_.restart(chunk_.text);
  layout_ = chunk_.layout;
  indexed_ = strict_.index(chunk_.text);
  for (bool more = true; more;) {
    size_t start = kNoStart;
    try {
      more = readItems(start);
    } catch (const SyntaxError& fault) {
      more = skipOrThrow(start, fault);
    }
  }
}

/// Reads one item, or a run of plain ones. False at the end. `start` is set while a top-level document is being read.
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
  if (parsed && wanted && !batch_.wantsWhole()) {
    using Separator = ShapeScan::Separator;
    const Separator separator = topLevel ? Separator::None : layout_.inList() ? Separator::Comma : Separator::Other;
    const ShapeScan::Stop stop = scan_.readRun(separator, maxBytes, offset);
    if (stop == ShapeScan::Stop::Ended) return false;
    parsed = stop == ShapeScan::Stop::Filled;
  } else if (parsed) {
    parsed = wanted ? strict_.parse(value) : strict_.skip();
  }

  if (topLevel) start = offset;
  if (parsed) {
    relaxed_.seek(strict_.parsedEnd());
  } else {
    if (offset != relaxed_.position()) relaxed_.seek(offset);
    value = relaxed_.readValue();
  }
  if (topLevel) Layout::checkLineAfterDocument(relaxed_, offset);
  if (!wanted) return true;
  if (relaxed_.position() - offset > maxBytes) throw chunker_.tooLarge(*chunk_.file, locator_.locate(offset).line);
  return value.exists() ? batch_.add(value, offset) : batch_.addRow(offset);
}

bool JsonChunkParser::skipOrThrow(size_t start, const SyntaxError& fault) {
  if (startsTarArchive(chunk_)) throw Error(concat(chunk_.file->name, ": the file is a tar archive: unpack it first"));
  const bool skipBad = chunker_.settings().read.skipBad;
  const auto lineEnd = start != kNoStart ? endOfBadLine(chunk_.text, start, fault) : std::nullopt;
  if (!lineEnd) {
    const std::string limit =
        concat('\n', option("--skip-bad"), " cannot tell where the next document starts: it works on JSON lines");
    throw Error(explain(fault, chunk_.text) + (skipBad ? limit : ""));
  }
  if (!skipBad || isNamedAsTable(*chunk_.file))
    throw Error(concat(explainLine(start, *lineEnd, fault), "\nMend the line, or pass over bad lines with ",
                       option("--skip-bad"), '.'));
  relaxed_.seek(*lineEnd);
  return batch_.skip([&] { return explainLine(start, *lineEnd, fault); });
}

std::string JsonChunkParser::explain(const SyntaxError& fault, std::string_view text) const {
  return concat(locator_.locate(fault.offset).toString(), ": ", fault.explain(text));
}

std::string JsonChunkParser::explainLine(size_t start, size_t end, const SyntaxError& fault) {
  const std::string_view upToEnd = chunk_.text.substr(0, end);
  const std::string_view line = upToEnd.substr(start);
  if (const Place place = locator_.locate(start);
      place.line == 1 && line[0] != '{' && line[0] != '[' && line.find('\0') == std::string_view::npos) {
    return concat(place.toString(), ": ", explainForeignFile(*chunk_.file, line), ": ", printable(shortened(line)));
  }
  // A cut line runs on into the next ones. Read alone, it shows its own fault.
  try {
    JsonReader alone(upToEnd, arena_);
    alone.seek(start);
    alone.readValue();
  } catch (const SyntaxError& own) {
    return explain(own, upToEnd);
  }
  return explain(fault, upToEnd);
}

}  // namespace mapfold
