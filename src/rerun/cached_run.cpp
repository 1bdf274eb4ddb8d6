#include "rerun/cached_run.hpp"

#include "base/option_names.hpp"
#include "engine/exec/attempt.hpp"
#include "engine/plan/explain.hpp"
#include "engine/plan/split.hpp"
#include "input/bytes/steady_file.hpp"
#include "input/listing/archive.hpp"
#include "rerun/cache_folder.hpp"
#include "rerun/lanes.hpp"
#include "rerun/part_reader.hpp"
#include "rerun/saved_states.hpp"
#include "rerun/slots.hpp"

namespace mapfold {
namespace {

/// A smaller file is not worth two passes, and a reader may judge it otherwise once it has more lines.
constexpr uint64_t kLeastBytesToReadOn = 1024;
constexpr uint64_t kCostOfFile = 16 << 10;
/// A compressed byte stands for several, each of which takes longer to decode than to parse.
constexpr uint64_t kCostOfCompressedByte = 12;

Digest versionOf(const struct stat& status) {
  return digestOf(concat(status.st_dev, ' ', status.st_ino, ' ', status.st_size, ' ', status.st_ctim.tv_sec, ' ',
                         status.st_ctim.tv_nsec));
}

Digest digestOfTypes(const PartReader::Types& types) {
  std::string text;
  for (const auto& [name, type] : types)
    text += concat(name.size(), ' ', name, static_cast<char>(type.kind), type.decimal, type.mayBeVersions);
  return digestOf(text);
}

std::string inOneLine(std::string_view evidence) {
  std::map<std::string, Evidence> columns;
  Evidence::load(evidence, columns);
  return columns.empty() ? "" : Evidence::save(columns);
}

Error chanceRefused() {
  return Error::usage(
      concat("the JavaScript read the clock or drew at random, as Date.now(), Math.random() and ISODate(undefined) do. "
             "That gives another answer each time, so it cannot be right with ",
             option("Options::cache"), ": pass the value in with ", option("Options::scope")));
}

/// One file of the input, or the members of one archive.
struct Unit {
  enum class Change { None, Grown, All };

  const std::string& path() const { return files[0].archive ? files[0].archive->file.native() : files[0].path; }
  /// The old parts that it goes on with.
  std::span<const CacheEntry::Part> keptParts() const {
    if (change == Change::All) return {};
    return std::span(old->entry.parts).first(change == Change::Grown ? 1 : old->entry.parts.size());
  }
  Bookmark start() const { return change == Change::Grown ? *old->entry.reached : Bookmark(); }
  uint64_t bytesToRead() const { return change == Change::None ? 0 : entry.size - start().offset; }
  /// In bytes of input that would take as long to read.
  uint64_t cost() const {
    const bool decodes = bytesToRead() != 0 && FileName(path()).compression != Compression::None;
    return kCostOfFile + bytesToRead() * (decodes ? kCostOfCompressedByte : 1) + (old ? old->bytes : 0);
  }
  void keepEvidence() {
    for (size_t part = 0; part < keptParts().size(); ++part) entry.parts[part].evidence = keptParts()[part].evidence;
  }
  std::string evidence() const { return entry.parts[0].evidence + entry.parts[1].evidence; }

  std::span<const InputFile> files;
  Digest key = 0;
  Digest version = 0;
  /// It changed so lately that its time need not show the next change.
  bool isRecent = false;
  std::optional<CacheFolder::Found> old{};
  Change change = Change::All;
  /// As it is now. Until that is stored, it has both parts.
  CacheEntry entry{.parts = {{}, {}}};
  /// Of the blocks before that of `start`, if it has grown.
  Digest keptContent = 0;
  /// Of the parts, if it has been read.
  std::vector<JobFacts> facts{};
};

class CachedRun {
 public:
  CachedRun(const Runtime& runtime, const Plan& plan, const CollectionData& input, const Cache& cache)
      : runtime_(runtime),
        split_(plan, concat("with ", option("Options::cache"))),
        files_(plan.scan.files),
        threads_(std::min<size_t>(runtime.threads, split_.grouping->functors().workerLimit())),
        reader_(runtime, input, split_.part.scan.paths),
        folder_(cache) {}

  std::string describePart() const;
  void examine(std::string_view job);
  JobFacts run(const Output& output, CacheUse& use);

 private:
  void lookUp(Unit& unit) const;
  void compare(Unit& unit, size_t workers) const;
  void reconcile();
  void gather(Unit& unit, size_t workers, ShuffleWriter& all);
  void read(Unit& unit, const CacheFolder::Stored* oldStates, size_t workers, ShuffleWriter& all);
  bool isAsCompared(const Unit& unit, const File& file, size_t workers) const;
  /// Gives `visit` the files of each part that is to be read, and its index. Returns where the first has ended.
  static std::optional<Bookmark> forEachPart(
      const Unit& unit, const std::shared_ptr<const SteadyFile>& file,
      const std::function<void(std::vector<InputFile>, size_t index, uint64_t chunksBefore)>& visit);

  const Runtime& runtime_;
  const SplitPlan split_;
  const InputFiles files_;
  const size_t threads_;
  PartReader reader_;
  CacheFolder folder_;
  std::vector<Unit> units_;
};

/// The findings are kept by the numbers of the nodes.
std::string CachedRun::describePart() const {
  Plan part = split_.part;
  part.scan.name.clear();
  std::string text = concat(explain(part), split_.number, split_.label, split_.text);
  for (const Node& node : part.nodes) {
    text += concat('\n', node.number, node.label);
    const auto* check = node.as<op::Check>();
    for (const Watch& watch : check != nullptr ? std::span(check->watches) : std::span<const Watch>())
      text += concat(' ', watch.optionName, watch.text, watch.demand.optional, watch.demand.types);
  }
  return text;
}

void CachedRun::examine(std::string_view job) {
  units_.reserve(static_cast<size_t>(std::ranges::count(files_, nullptr, &InputFile::archive)));
  for (auto file = files_.begin(); file != files_.end();) {
    const auto isApart = [&](const InputFile& other) {
      return other.archive == nullptr || other.archive != file->archive;
    };
    const auto end = std::find_if(file + 1, files_.end(), isApart);
    units_.push_back({{file, end}});
    file = end;
  }
  const std::string common = concat(job, '\0', std::filesystem::current_path().string());
  std::map<Digest, uint64_t> repeats;
  for (Unit& unit : units_) {
    std::string names;
    for (const InputFile& file : unit.files)
      names += concat('\0', file.name, '\0', file.collection, '\0', static_cast<int>(file.format));
    unit.key = digestOf(concat(names.starts_with({"\0/", 2}) ? job : common, names), repeats[digestOf(names)]++);
  }
  Lanes all(std::vector<uint64_t>(units_.size()), threads_);
  all.run([&] { all.work([this](size_t index, size_t) { lookUp(units_[index]); }); });
  std::vector<Unit*> unknown;
  std::vector<uint64_t> sizes;
  for (Unit& unit : units_) {
    if (unit.change == Unit::Change::None) continue;
    unknown.push_back(&unit);
    sizes.push_back(unit.entry.size);
  }
  Lanes some(std::move(sizes), threads_);
  some.run([&] { some.work([&](size_t index, size_t workers) { compare(*unknown[index], workers); }); });
  reconcile();
}

void CachedRun::lookUp(Unit& unit) const {
  runtime_.interrupt.check();
  struct stat status {};
  if (unit.path() != "-" && ::stat(unit.path().c_str(), &status) != 0) throw systemError("open " + unit.path());
  if (!S_ISREG(status.st_mode)) {
    throw Error::usage(concat(option("Options::cache"), " is for files, and ", unit.files[0].name,
                              " can be read only once: save it, or drop ", option("Options::cache")));
  }
  unit.version = versionOf(status);
  unit.entry.size = static_cast<uint64_t>(status.st_size);
  unit.old = folder_.find(unit.key, unit.version);
  if (!unit.old || !unit.old->knowsVersion) return;
  unit.change = Unit::Change::None;
  unit.entry.content = unit.old->entry.content;
  unit.keepEvidence();
}

/// Tells by its content what has become of a file, and surveys what is new in it.
void CachedRun::compare(Unit& unit, size_t workers) const {
  constexpr time_t kCoarsestTick = 2;
  CacheEntry& entry = unit.entry;
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  const auto file = std::make_shared<const SteadyFile>(unit.path());
  const struct stat status = file->file().status();
  unit.version = versionOf(status);
  entry.size = file->sizeAtOpen();
  unit.isRecent =
      std::pair(status.st_ctim.tv_sec + kCoarsestTick, status.st_ctim.tv_nsec) >= std::pair(now.tv_sec, now.tv_nsec) ||
      entry.size != static_cast<uint64_t>(status.st_size);
  const auto digest = [&](uint64_t from, uint64_t to) {
    return digestOf(file->file(), from, to, workers, runtime_.interrupt);
  };
  const CacheEntry* old = unit.old ? &unit.old->entry : nullptr;
  const bool mayHaveGrown = old != nullptr && old->reached && old->size < entry.size;
  const uint64_t kept = mayHaveGrown ? startOfBlock(old->reached->offset) : 0;
  unit.keptContent = digest(0, kept);
  entry.content = unit.keptContent + digest(kept, entry.size);
  if (mayHaveGrown && unit.keptContent + digest(kept, old->size) == old->content) unit.change = Unit::Change::Grown;
  if (old != nullptr && old->size == entry.size && old->content == entry.content) {
    unit.change = Unit::Change::None;
    if (!unit.isRecent) folder_.vouch(unit.key, *unit.old, unit.version);
  }
  unit.keepEvidence();
  if (unit.change == Unit::Change::None) return;
  forEachPart(unit, file, [&](std::vector<InputFile> files, size_t index, uint64_t) {
    entry.parts[index].evidence += reader_.survey(std::move(files), workers);
  });
}

std::optional<Bookmark> CachedRun::forEachPart(
    const Unit& unit, const std::shared_ptr<const SteadyFile>& file,
    const std::function<void(std::vector<InputFile>, size_t, uint64_t)>& visit) {
  const uint64_t size = unit.entry.size;
  const auto readFrom = [&](const Bookmark& from, size_t index) {
    const auto stretch = std::make_shared<Stretch>(Stretch{from, size, index == 0 && size >= kLeastBytesToReadOn});
    std::vector<InputFile> files(unit.files.begin(), unit.files.end());
    if (files[0].archive == nullptr) {
      files[0].pinned = file;
      files[0].stretch = stretch;
      files[0].size = size - from.offset;
    }
    visit(std::move(files), index, from.chunks);
    return stretch->reached;
  };
  std::optional<Bookmark> reached = readFrom(unit.start(), 0);
  if (reached && reached->offset < size) readFrom(*reached, 1);
  return reached;
}

/// States are of no use once a column has another type, or their file another place in the order.
void CachedRun::reconcile() {
  std::vector<uint64_t> slots;
  for (const Unit& unit : units_) {
    reader_.learn(unit.evidence());
    slots.push_back(unit.change != Unit::Change::All ? unit.old->entry.slot : 0);
  }
  assignSlots(slots);
  for (size_t index = 0; index < units_.size(); ++index) {
    Unit& unit = units_[index];
    unit.entry.slot = slots[index];
    unit.entry.types = digestOfTypes(reader_.typesOf(unit.evidence()));
    if (unit.change == Unit::Change::All) continue;
    const CacheEntry& old = unit.old->entry;
    std::string evidence;
    for (const CacheEntry::Part& part : old.parts) evidence += part.evidence;
    if (!split_.grouping->plan().ordered()) unit.entry.slot = old.slot;
    if (old.slot != unit.entry.slot || old.types != digestOfTypes(reader_.typesOf(evidence)))
      unit.change = Unit::Change::All;
    if (unit.change == Unit::Change::None) folder_.keep(unit.key, *unit.old);
  }
}

void CachedRun::gather(Unit& unit, size_t workers, ShuffleWriter& all) {
  runtime_.interrupt.check();
  const auto states =
      unit.change != Unit::Change::All ? folder_.openStates(unit.key, *unit.old, unit.keptParts()) : nullptr;
  if (states == nullptr) unit.change = Unit::Change::All;
  unit.facts.clear();
  if (unit.change != Unit::Change::None) return read(unit, states.get(), workers, all);
  for (const CacheEntry::Part& part : unit.keptParts())
    readBlocks(*states, part.from, part.to, [&](std::string_view block) { restoreStates(block, all); });
}

void CachedRun::read(Unit& unit, const CacheFolder::Stored* oldStates, size_t workers, ShuffleWriter& all) {
  CacheEntry entry = unit.entry;
  CacheFolder::Draft draft(folder_, unit.key);
  const auto file = std::make_shared<const SteadyFile>(unit.path());
  entry.reached = forEachPart(unit, file, [&](std::vector<InputFile> files, size_t index, uint64_t chunksBefore) {
    CacheEntry::Part& part = entry.parts[index];
    const auto shuffle = split_.newPartShuffle(runtime_, runtime_.groupBytes(4) / threads_ * workers);
    if (index == 0 && unit.change == Unit::Change::Grown) {
      const CacheEntry::Part& old = unit.keptParts()[0];
      ShuffleWriter writer(*shuffle, 1);
      readBlocks(*oldStates, old.from, old.to, [&](std::string_view block) { restoreStates(block, writer); });
      writer.finish();
      part.facts = old.facts;
    }
    const auto open = [&](const PathSet&) { return reader_.open(std::move(files), workers); };
    part.facts.merge(split_.mapInto(*shuffle, open, firstPieceOf(entry.slot) + chunksBefore));
    part.from = part.to = draft.size();
    saveStates(*shuffle, workers, [&](std::string_view block) {
      part.addBlock(block);
      draft.write(block);
      restoreStates(block, all);
    });
    part.evidence = inOneLine(part.evidence);
    unit.facts.push_back(part.facts);
  });
  if (runtime_.metChance) throw chanceRefused();
  entry.parts.resize(unit.facts.size());
  const bool isSameVersion = versionOf(file->file().status()) == unit.version;
  if ((unit.isRecent || !isSameVersion) && !isAsCompared(unit, file->file(), workers)) throw file->file().rewritten();
  // A file with no size may have content all the same, as in /proc. One that is not plain is read to its very end.
  const auto& archive = unit.files[0].archive;
  if (entry.size == 0 || (!entry.reached && !isSameVersion) || (archive && versionOf(archive->status) != unit.version))
    return;
  draft.publish(entry, unit.isRecent ? std::nullopt : std::optional(unit.version));
}

/// What has just been read is what the digest was made of.
bool CachedRun::isAsCompared(const Unit& unit, const File& file, size_t workers) const {
  const Digest read = digestOf(file, startOfBlock(unit.start().offset), unit.entry.size, workers, runtime_.interrupt);
  return read + (unit.change == Unit::Change::Grown ? unit.keptContent : 0) == unit.entry.content;
}

JobFacts CachedRun::run(const Output& output, CacheUse& use) {
  std::vector<uint64_t> costs;
  uint64_t bytes = 0;
  for (const Unit& unit : units_) {
    costs.push_back(unit.cost());
    bytes += unit.bytesToRead();
  }
  reader_.expect(bytes);
  reader_.announce(files_);
  auto shuffle = split_.grouping->newShuffle(PlanRun(runtime_, runtime_.groupBytes(2)));
  Lanes lanes(std::move(costs), threads_);
  lanes.run([&] {
    // These two keep the thread's JavaScript compiled from one file to the next.
    const auto scripts = runtime_.enterWorker();
    std::unique_ptr<Mapper> mapper;
    const Map& map = split_.grouping->functors().map;
    ShuffleWriter all(*shuffle, lanes.count());
    const bool isDone = lanes.work([&](size_t index, size_t workers) {
      if (map.javascript && mapper == nullptr && units_[index].bytesToRead() != 0) mapper = partsOf(map).make();
      gather(units_[index], workers, all);
    });
    if (isDone) all.finish();
  });
  if (const std::string note = folder_.finish(); !note.empty()) runtime_.log(note);

  JobFacts facts;
  use = {.files = units_.size()};
  for (const Unit& unit : units_) {
    for (const JobFacts& read : unit.facts) facts.merge(read);
    if (unit.change == Unit::Change::None) {
      for (const CacheEntry::Part& part : unit.keptParts()) facts.merge(part.facts);
    }
    use.filesRead += unit.bytesToRead() != 0 ? 1 : 0;
    use.bytes += unit.entry.size;
    use.bytesRead += unit.bytesToRead();
  }
  facts.judge();
  runtime_.tables->commit();  // so that no later guess starts all of this again
  return split_.finish(std::move(shuffle), std::move(facts), output);
}

}  // namespace

JobFacts runCached(const Runtime& runtime, const Plan& plan, const CollectionData& input, const Cache& cache,
                   const PlanIdentity& identity, const Output& output, CacheUse& use) {
  if (const std::filesystem::path folder = inputFolderAround(plan.scan.files, cache.folder); !folder.empty()) {
    throw Error::usage(concat(option("Options::cache"), " would write into the folder ", folder.string(),
                              ", which this job reads: choose one outside it, or one whose name starts with a dot"));
  }
  CachedRun run(runtime, plan, input, cache);
  if (identity.needsKey && cache.key.empty()) {
    throw Error::usage(
        "a cache cannot see what C++ functors capture: name them in Cache::key, and change that whenever they change");
  }
  const ReadOptions& read = input.read;
  const Digest code = digestOfCode(identity.hasOwnCode, runtime.interrupt);
  Buffer job;
  job.appendRaw(code);
  for (const std::string& term :
       {identity.text, cache.key, run.describePart(), read.records, read.encoding, read.delimiter, read.types,
        read.decimal, read.columns, concat(static_cast<int>(read.format), read.skipBad, plan.strict, read.header)})
    job.appendSized(term);
  Buffer key;
  key.appendRaw(digestOf(job.view()));
  run.examine(key.view());

  JobFacts facts;
  attempt(runtime, output, [&](const Output& guarded) { facts = run.run(guarded, use); });
  return facts;
}

}  // namespace mapfold
