#include "input/tables.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "input/bytes/pipe_spool.hpp"
#include "input/csv/table.hpp"
#include "input/file_source.hpp"
#include "value/failure.hpp"

namespace mapfold {
namespace {

bool isCsv(const InputFile& file) { return file.format == InputFormat::Csv; }

}  // namespace

struct Tables::Entry {
  std::vector<std::string> paths;
  ReadOptions read;
  PathSet wanted;
  std::unique_ptr<Table> table;
  /// A source of this attempt has its guesses.
  bool inUse = false;
  bool hasTold = false;
};

Tables::Tables(unsigned threads, std::filesystem::path tempDir, Log log)
    : threads_(threads), tempDir_(std::move(tempDir)), log_(std::move(log)) {}

Tables::~Tables() = default;

void Tables::attempt(const std::function<void()>& work) {
  if (inAttempt_.exchange(true)) return work();
  const auto end = [](Tables* tables) {
    tables->entries_.clear();
    tables->spools_.clear();
    tables->inAttempt_ = tables->committed_ = tables->guesses_ = false;
  };
  const std::unique_ptr<Tables, decltype(end)> ending(this, end);
  // It ends, since a table that was wrong is settled from then on.
  for (;;) {
    for (const auto& entry : entries_) entry->inUse = false;
    guesses_ = true;
    committed_ = false;
    try {
      work();
      return commit();
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::Cancelled) throw;
      if (confirm()) rethrowExplained();
    } catch (...) {
      if (confirm()) throw;
    }
  }
}

bool Tables::confirm() {
  if (committed_) return true;
  const std::lock_guard lock(mutex_);
  for (const auto& entry : entries_) {
    if (entry->inUse) entry->table->settle();
  }
  if (std::ranges::any_of(entries_, [](const auto& entry) { return entry->inUse && entry->table->isWrong(); }))
    return false;
  guesses_ = false;
  tellNotes();
  return true;
}

void Tables::commit() {
  if (committed_) return;
  const std::lock_guard lock(mutex_);
  if (!confirm()) throw wrongGuess();
  for (const auto& entry : entries_) entry->table->checkNames();
  checkGivenNames();
  committed_ = true;
}

Tables::Entry& Tables::entryFor(const std::vector<InputFile>& files, const ScanSettings& settings) {
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const InputFile& file : files) paths.push_back(file.path);
  for (const auto& entry : entries_) {
    if (entry->paths == paths && entry->read == settings.read && entry->wanted == settings.paths) return *entry;
  }
  auto table = std::make_unique<Table>(files, settings, threads_, readFiles);
  return *entries_.emplace_back(
      std::make_unique<Entry>(Entry{std::move(paths), settings.read, settings.paths, std::move(table)}));
}

std::unique_ptr<Source> Tables::open(InputFiles files, ScanSettings settings) {
  const std::lock_guard lock(mutex_);
  settings.lenient = lenient;
  // What is read from a pipe with no spool cannot be taken back either.
  bool readsOnce = false;
  std::vector<std::shared_ptr<PipeSpool>> spools;
  std::vector<InputFile> withSpools;
  if (std::ranges::any_of(files, &InputFile::isPipe)) withSpools = files;
  for (InputFile& file : withSpools) {
    if (!file.isPipe()) continue;
    readsOnce = readsOnce || !isCsv(file);
    if (!isCsv(file)) continue;
    std::shared_ptr<PipeSpool>& spool = spools_[file.path];
    if (spool == nullptr) spool = std::make_shared<PipeSpool>(file.path, tempDir_);
    spools.push_back(file.spool = spool);
  }
  if (!spools.empty()) files = std::move(withSpools);
  Entry* entry = std::ranges::any_of(files, isCsv) ? &entryFor(files, settings) : nullptr;
  const bool needsNoSpool = inAttempt_ && !spools.empty() && entry->table->isSettled();
  if ((readsOnce || needsNoSpool) && !confirm()) throw wrongGuess();
  if (entry == nullptr) return readFiles(std::move(files), std::move(settings));

  Table& table = *entry->table;
  if (!std::exchange(entry->inUse, true)) {
    table.guess();
    if (!guesses_ || settings.evidence.take) table.settle();
    table.guess();
    committed_ = false;
  }
  if (!guesses_) tellNotes();
  if (settings.evidence.take) {
    settings.evidence.take(table.saveEvidence());
    entry->inUse = false;
    return readFiles({}, std::move(settings));
  }
  for (const auto& spool : spools) {
    if (needsNoSpool) spool->stopKeeping();
  }
  settings.table = &table;
  return readFiles(std::move(files), std::move(settings));
}

void Tables::forEachColumn(const std::function<void(const std::string&, Traits, const TypeRules&)>& visit) const {
  const std::lock_guard lock(mutex_);
  for (const auto& entry : entries_) {
    for (const auto& [name, seen] : entry->table->traits()) visit(name, seen, entry->table->rules());
  }
}

void Tables::tellNotes() {
  for (const auto& entry : entries_) {
    if (!entry->inUse || std::exchange(entry->hasTold, true)) continue;
    if (const std::string note = entry->table->note(); log_ && !note.empty()) log_(note);
  }
}

/// The sides of a join share their options, so a name has to be in only one of the tables.
void Tables::checkGivenNames() const {
  std::vector<std::string> known;
  for (const auto& entry : entries_) {
    if (!entry->inUse || entry->read.types.empty()) continue;
    for (std::string& name : entry->table->names()) known.push_back(std::move(name));
  }
  for (const auto& entry : entries_) {
    for (const std::string& name : entry->table->rules().names()) {
      if (lenient || known.empty() || std::ranges::count(known, name) != 0) continue;
      throw Error(concat(option("ReadOptions::types"), " names the column ", printable(name), ", which no header has",
                         printable(didYouMean(name, known))));
    }
  }
}

void Tables::rethrowExplained() {
  constexpr size_t kMostLines = 4;
  try {
    throw;
  } catch (const Error& error) {
    std::vector<std::string> lines = {error.what()};
    for (const auto& entry : entries_) {
      if (entry->inUse) entry->table->explain(error, lines);
    }
    if (lines.size() == 1) throw;
    lines.resize(std::min(lines.size(), 1 + kMostLines));
    rethrowWith(error, joined(lines, "\n").substr(lines[0].size()));
  }
}

void refuseTotalsRow(const Document& row) {
  throw PlacedError(concat(row.place().toString(), ": the last row looks like a total, and would be counted with the ",
                           "rows that it adds up: leave it out, as with ",
                           option("Options::query", "'NAME != \"Total\"'"), " or $match. If it is data, give ",
                           option("Options::lenient")));
}

std::unique_ptr<Source> openFiles(InputFiles files, ScanSettings settings) {
  Tables& tables = settings.tables;
  return tables.open(std::move(files), std::move(settings));
}

}  // namespace mapfold
