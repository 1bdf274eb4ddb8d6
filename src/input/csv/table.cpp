#include "input/csv/table.hpp"

#include <algorithm>
#include <cctype>

#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "base/parallel.hpp"
#include "input/source.hpp"

namespace mapfold {
namespace {

using namespace trait;

/// A survey's parsers give no documents.
struct NoSink final : DocumentSink {
  bool take(const Batch& /*batch*/) override { return true; }
  void skip(const std::function<std::string()>& /*explain*/) override {}
};

bool hasWord(std::string_view text, std::string_view word) {
  const auto joins = [&](size_t at) { return at < text.size() && std::isalnum(static_cast<uint8_t>(text[at])) != 0; };
  for (size_t at = 0; !word.empty() && (at = text.find(word, at)) != std::string_view::npos; ++at) {
    if (!joins(at - 1) && !joins(at + word.size())) return true;
  }
  return false;
}

}  // namespace

Table::Table(const std::vector<InputFile>& files, ScanSettings settings, unsigned threads, Open open)
    : settings_(std::move(settings)), rules_(settings_.read), threads_(threads), open_(open) {
  for (const InputFile& file : files) {
    if (file.format != InputFormat::Csv) continue;
    fileNumbers_.emplace(file.name, files_.size());
    files_.push_back(file);
  }
  settings_.table = this;
  settings_.onlyJudges = true;
  if (settings_.evidence.known.empty()) {
    survey(true);
  } else {
    Evidence::load(settings_.evidence.known, evidence_);
    settled_ = true;
  }
}

void Table::guess() {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, evidence] : evidence_) guessedFrom_[name] = evidence.seen();
  wrong_ = false;
}

void Table::settle() {
  const auto isWhole = [](const auto& source) { return source->reachedEnd && source->openChunks == 0; };
  if (!settled_ && std::ranges::none_of(coverages_, isWhole)) survey(false);
  settled_ = true;
}

/// A fault in the input ends it quietly, with the cells before the fault judged: the job's own pass will meet that
/// fault too, after any earlier one.
void Table::survey(bool onlyStart) {
  ScanSettings settings = settings_;
  uint64_t bytes = 0;
  if (onlyStart) settings.progress = [&bytes](const Progress& progress) { bytes = progress.bytesRead; };
  const std::unique_ptr<Source> source = open_(files_, std::move(settings));
  bool isCutShort = false;
  runWorkers(onlyStart ? 1 : std::clamp<uint64_t>(source->mostChunks(), 1, threads_), [&] {
    NoSink sink;
    try {
      const std::unique_ptr<ChunkReader> reader = source->reader();
      for (uint64_t chunks = 1; reader->next(); ++chunks) {
        settings_.interrupt.check();
        reader->read(sink);
        if (!onlyStart || evidence_.empty()) continue;
        if (isFinal()) break;
        // A small input is read to its end, which takes a chunk more if it is compressed.
        if ((isCutShort = chunks > 2 || bytes >= settings_.chunkBytes)) break;
      }
    } catch (const Error& error) {
      source->stop();
      if (error.kind() != Error::Kind::Job) throw;
    }
  });
  settled_ = !isCutShort;
}

bool Table::reads(const std::string& column) const {
  const PathSet& paths = settings_.paths;
  return paths.isAll() || std::ranges::binary_search(paths.branches(), column, {}, &PathSet::Branch::name);
}

/// Another file could have other columns, and a stretch has to tell where it ends.
bool Table::isFinal() const {
  return files_.size() == 1 && files_[0].stretch == nullptr &&
         std::ranges::all_of(evidence_, [this](const auto& column) {
           return !reads(column.first) || rules_.isFinal(column.first, column.second.seen());
         });
}

Witness Table::witness(const InputFile& file, uint64_t line, std::string_view text) const {
  return {fileNumbers_.at(file.name), line, concat(file.name, ':', line), printable(shortened(text))};
}

std::vector<Table::Reading> Table::meet(const InputFile& file, const CsvHeader& header) {
  const std::lock_guard lock(mutex_);
  if (!header.title.empty()) titles_.emplace(fileNumbers_.at(file.name), witness(file, header.line, header.title));
  const Witness place = witness(file, header.line, "");
  std::vector<Reading> readings;
  for (const std::string& name : header.names) {
    evidence_[name].add(kName, place);
    Reading& reading = readings.emplace_back();
    if (!reads(name)) continue;
    const Traits seen = guessedFrom_[name];
    reading.type = rules_.judge(name, seen).type;
    reading.type.mayBeVersions = reading.type.mayBeVersions && !settings_.lenient;
    if (!rules_.isFinal(name, seen)) reading.known = seen;
  }
  return readings;
}

void Table::report(const std::string& column, Traits traits, const InputFile& file, uint64_t line,
                   std::string_view cell) {
  const std::lock_guard lock(mutex_);
  Evidence& evidence = evidence_[column];
  evidence.add(traits, witness(file, line, cell));
  if (rules_.judge(column, evidence.seen()).type == rules_.judge(column, guessedFrom_[column]).type) return;
  if (settled_ && !wrong_)
    throw Error(file.name + ": the file was changed while it was read: run the job again, or on a copy");
  wrong_ = true;
}

std::vector<std::string> Table::names() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, evidence] : evidence_) names.push_back(name);
  return names;
}

std::map<std::string, Traits> Table::traits() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, Traits> traits;
  for (const auto& [name, evidence] : evidence_) {
    if (reads(name) && evidence.seen() != kName) traits.emplace(name, evidence.seen());
  }
  return traits;
}

std::string Table::note() const {
  const std::lock_guard lock(mutex_);
  if (titles_.empty()) return "";
  const Witness& first = titles_.begin()->second;
  return concat(first.place, ": took this line as the header, and passed over those above it, from \"", first.text, '"',
                titles_.size() > 1 ? concat(" (likewise in ", titles_.size() - 1, " more of the files)") : "");
}

void Table::checkNames() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, const std::string*> spellings;
  for (const auto& [name, evidence] : evidence_) {
    const std::string& other = *spellings.emplace(inLowerCase(name), &name).first->second;
    const Witness& here = evidence.first(kName);
    const Witness& there = evidence_.at(other).first(kName);
    // A job that names both spellings knows of them.
    if (settings_.lenient || here.file == there.file || (!settings_.paths.isAll() && reads(name) == reads(other)))
      continue;
    throw Error(concat(here.place, " names a column ", spellColumn(name), ", and ", there.place, " names one ",
                       spellColumn(other), ": spell them alike, or read both with coalesce(", spellColumn(name), ", ",
                       spellColumn(other), "). ", option("Options::lenient"), " takes them as two columns"));
  }
}

/// An error knows nothing of columns, so those come first whose name or deciding cell it quotes.
void Table::explain(const Error& error, std::vector<std::string>& lines) const {
  const bool isOfVersions = hasCode(error, Code::ConversionFailure);
  const bool isOfTypes = hasCode(error, Code::TypeMismatch);
  // JavaScript does not say what went wrong.
  if (!isOfVersions && !isOfTypes && !hasCode(error, Code::JsInterpreterFailure)) return;
  const std::string_view text = error.what();
  std::vector<std::string> named;
  std::vector<std::string> surprising;
  const std::lock_guard lock(mutex_);
  for (const auto& [name, evidence] : evidence_) {
    if (!reads(name) || rules_.given(name)) continue;
    const ColumnType type = rules_.judge(name, evidence.seen()).type;
    const bool isText = type.kind == ColumnType::Kind::Text;
    const Traits seen = evidence.seen();
    if (isOfVersions && !type.mayBeVersions) continue;
    const Traits odd = seen == (kName | kGap) ? kGap : seen & kWord;
    if (!isOfVersions && odd != 0 && text.find(concat('"', evidence.first(odd).text, '"')) != kNone) {
      named.push_back(evidence.explain(name, rules_));
    } else if (isOfVersions || (isText && (seen & (kNumber | kBoolean)) != 0)) {
      (hasWord(text, name) ? named : surprising).push_back(evidence.explain(name, rules_));
    } else if (isOfTypes && (!isText || seen == (kName | kGap)) && hasWord(text, name)) {
      surprising.push_back(evidence.explain(name, rules_));
    }
  }
  for (std::string& line : named.empty() ? surprising : named) lines.push_back(std::move(line));
}

}  // namespace mapfold
