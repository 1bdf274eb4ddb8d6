#include "rerun/part_reader.hpp"

#include <algorithm>

#include "input/tables.hpp"

namespace mapfold {

/// It has tables of its own, and no more workers than it was given.
class PartReader::PartSource final : public Source {
 public:
  PartSource(const Runtime& runtime, size_t workers)
      : tables(static_cast<unsigned>(workers), runtime.tempDir,
               [&runtime](std::string_view note) { runtime.log(note); }),
        workers_(workers) {
    tables.lenient = runtime.tables->lenient;
  }

  std::unique_ptr<ChunkReader> reader() override { return files->reader(); }
  uint64_t mostChunks() const override { return std::min<uint64_t>(files->mostChunks(), workers_); }
  void stop() override { files->stop(); }

  Tables tables;
  std::unique_ptr<Source> files;
  std::atomic<uint64_t> bytesRead = 0;

 private:
  size_t workers_;
};

std::string PartReader::survey(std::vector<InputFile> part, size_t workers) const {
  std::string evidence;
  if (std::ranges::count(part, InputFormat::Csv, &InputFile::format) == 0) return evidence;
  // The members of an archive become one line, so their headers are compared now.
  open(std::move(part), workers, {.take = [&](std::string_view line) { evidence = line; }})->tables.commit();
  return evidence;
}

void PartReader::learn(std::string_view evidence) {
  for (const std::string_view line : split(evidence, '\n')) {
    std::map<std::string, Evidence> shown;
    Evidence::load(line, shown);
    const auto isKnown = [this](const auto& column) {
      const auto known = columns_.find(column.first);
      return known != columns_.end() && (column.second.seen() & ~known->second.seen()) == 0;
    };
    if (std::ranges::all_of(shown, isKnown)) continue;
    known_ += concat(line, '\n');
    columns_.clear();
    Evidence::load(known_, columns_);
  }
}

PartReader::Types PartReader::typesOf(std::string_view evidence) const {
  std::map<std::string, Evidence> shown;
  Evidence::load(evidence, shown);
  Types types;
  for (const auto& [name, own] : shown) {
    if (own.seen() == trait::kName) continue;
    const auto all = columns_.find(name);
    types.emplace(name, rules_.judge(name, (all != columns_.end() ? all->second : own).seen()).type);
  }
  return types;
}

void PartReader::announce(const InputFiles& files) const {
  if (known_.empty()) return;
  CollectionData judged = input_;
  judged.evidence.known = known_;
  judged.open(runtime_, files, paths_);
}

std::unique_ptr<Source> PartReader::open(std::vector<InputFile> part, size_t workers) const {
  return open(std::move(part), workers, {.known = known_});
}

std::unique_ptr<PartReader::PartSource> PartReader::open(std::vector<InputFile> part, size_t workers,
                                                         SharedEvidence evidence) const {
  auto source = std::make_unique<PartSource>(runtime_, workers);
  ScanSettings settings = input_.scanSettings(runtime_, &source->tables);
  settings.paths = paths_;
  settings.evidence = std::move(evidence);
  settings.progress = nullptr;
  if (totalBytes_ != 0) {
    settings.progress = [this, &own = source->bytesRead](const Progress& progress) {
      // Workers may report out of order, and the sum is right all the same.
      runtime_.report({bytesRead_ += progress.bytesRead - own.exchange(progress.bytesRead), totalBytes_});
    };
  }
  source->files = source->tables.open(std::move(part), std::move(settings));
  return source;
}

}  // namespace mapfold
