#include <set>

#include "base/option_names.hpp"
#include "engine/exec/pass.hpp"
#include "engine/shuffle/saved_entries.hpp"
#include "input/chunks/lines.hpp"
#include "input/csv/column_type.hpp"
#include "input/tables.hpp"
#include "store/collection_data.hpp"
#include "store/waiting_writes.hpp"
#include "streaming/cluster_job.hpp"
#include "streaming/task_order.hpp"

namespace mapfold {
namespace {

/// Another program has cut the split from the file, and knows nothing of its journal.
void refuseStaleSplit(std::string_view file) {
  for (const std::string_view scheme : {"file://localhost", "file://", "file:"}) {
    if (file.starts_with(scheme)) file.remove_prefix(scheme.size());
  }
  if (!hasWaitingWrites(file)) return;
  throw Error(concat(file,
                     " has writes waiting beside it, which a split does not show: read it once with `mapfold find`, "
                     "and run the job again"));
}

/// Standard input takes the name of the file that it is a split of. Throws if it cannot be read as a part of that.
void nameSplit(InputFile& input, const TaskPlace& place, const ReadOptions& read) {
  refuseStaleSplit(place.file);
  const FileName name(place.file);
  input.name = concat(place.file, place.offset.value_or(0) == 0 ? "" : concat(" from byte ", place.offset.value_or(0)));
  input.collection = name.collection;
  if (read.format == InputFormat::Auto && name.extension == ".txt") input.format = InputFormat::Text;
  if (input.format == InputFormat::Csv && place.offset.value_or(0) != 0 && (read.columns.empty() || read.header != 0)) {
    throw Error(concat(input.name,
                       ": this split of CSV lacks the file's header: keep files whole, with -D "
                       "mapreduce.input.fileinputformat.split.minsize=BYTES above the size of the largest"));
  }
}

/// So that the reduce task can tell whether all map tasks gave a column of CSV the same type.
void reportColumns(Tables& tables, JobFacts& facts) {
  tables.commit();
  tables.forEachColumn([&](const std::string& column, Traits seen, const TypeRules& rules) {
    const ColumnType type = rules.judge(column, seen).type;
    Findings& findings = facts.findings[SIZE_MAX];
    findings.documents = facts.read;
    findings.report({.optionName = "", .dialect = Findings::Dialect::Column, .path = column}, false, true,
                    TypeSet{1} << (static_cast<int>(type.kind) + (type.decimal == ',' ? 1 : 0)));
    if (tables.lenient || type.decimal != '.' || rules.given(column)) return;
    findings.report({.optionName = "", .dialect = Findings::Dialect::Fractions, .path = column},
                    (seen & trait::kTrailingZero) != 0, type.mayBeVersions, static_cast<TypeSet>(seen >> 32));
  });
}

/// Puts the map tasks' lines back into a shuffle, and checks that they belong together.
class Intake {
 public:
  Intake(const ClusterJob& job, Shuffle& shuffle) : job_(job), shuffle_(shuffle) {}

  /// Returns the facts of the map tasks.
  JobFacts read(const CollectionData& input) {
    const Runtime& runtime = shuffle_.runtime();
    if (!input.hasFiles()) throw Error::usage("a reduce task reads lines from files, not documents in memory");
    CollectionData text = input;
    text.read = {.format = InputFormat::Text};
    Chunker chunker(text.files(runtime), text.scanSettings(runtime));
    const size_t workers = workersFor(runtime, chunker.mostChunks());
    FirstError error;
    runWorkers(workers, [&] {
      Chunk chunk;
      try {
        StateLines lines = job_.stateLines();
        ShuffleWriter writer(shuffle_, workers);
        for (; chunker.next(chunk); runtime.interrupt.check()) readChunk(chunk, lines, writer);
        if (!error.any()) writer.finish();
      } catch (...) {
        error.capture(chunk.ticket);
        chunker.stop();
      }
    });
    error.rethrow();
    for (const auto& [piece, skipped] : skipped_) facts_.merge({.skipped = skipped});
    return std::move(facts_);
  }

 private:
  void readChunk(const Chunk& chunk, StateLines& lines, ShuffleWriter& writer) {
    std::set<LineStamp> checked;
    uint64_t number = chunk.firstLine;
    try {
      for (size_t start = 0, end = 0; start < chunk.text.size(); start = nextLineStart(chunk.text, end), ++number) {
        end = findLineEnd(chunk.text, start);
        StateLines::Line line = lines.read(chunk.text.substr(start, end - start));
        if (checked.insert(line.stamp).second) check(line.stamp);
        line.facts ? addFacts(*line.facts, line.firstPiece) : writer.restore(line.key, line.marked, line.savedState);
      }
    } catch (const Error& error) {
      throw Error(concat(chunk.file->name, ':', number, ": ", error.what()), error.kind());
    }
  }

  void check(const LineStamp& stamp) {
    const std::lock_guard lock(mutex_);
    if (!first_) first_ = stamp;
    if (stamp.map != (job_.identity().map.empty() ? first_->map : checksum(job_.identity().map))) {
      throw Error(concat("the line is from a job with another ", option("map")));
    }
    if (stamp.options != first_->options)
      throw Error(concat("the map tasks did not all have the same ", option("Options::query"), ", ",
                         option("Options::scope"), " and other options"));
    if (owners_.emplace(stamp.slot, stamp.owner).first->second == stamp.owner) return;
    throw Error(
        concat("the job depends on the order of the input, but two map tasks claim one place in it: give each its own ",
               option("TaskPlace::part"), ", or under Hadoop name each file as an -input"));
  }

  void addFacts(JobFacts& facts, uint64_t firstPiece) {
    const std::lock_guard lock(mutex_);
    if (facts.skipped.count != 0) skipped_.emplace(firstPiece, std::exchange(facts.skipped, {}));
    facts_.merge(facts);
  }

  const ClusterJob& job_;
  Shuffle& shuffle_;
  std::mutex mutex_;
  std::optional<LineStamp> first_;
  std::map<uint64_t, uint32_t> owners_;
  JobFacts facts_;
  std::multimap<uint64_t, Skipped> skipped_;
};

}  // namespace

void ClusterJob::map(const CollectionData& input, const TaskPlace& place, const LineWriter& writer) const {
  const Runtime& runtime = *job_.runtime;
  const Strictness::Scope strictness(runtime.strictness);
  const Grouping& group = *split_.grouping;
  const ReducePlan& plan = group.plan();
  std::vector<InputFile> files = input.files(runtime);
  const bool isSplit = files.size() == 1 && files[0].path == "-" && !place.file.empty();
  if (isSplit) nameSplit(files[0], place, input.read);
  const std::optional<TaskOrder> known = orderOf(isSplit ? place : TaskPlace{place.part});
  if (!known && plan.ordered()) {
    throw Error::usage(
        concat(split_.label, " depends on the order of the input, and this task does not know its place: give ",
               option("TaskPlace::part", "N"), isSplit ? ", or name each input file once, with no patterns" : ""));
  }
  const TaskOrder order = known.value_or(TaskOrder());

  JobFacts facts;
  std::unique_ptr<Shuffle> shuffle;
  runtime.tables->attempt([&] {
    shuffle.reset();
    shuffle = split_.newPartShuffle(runtime, runtime.groupBytes(1));
    facts = split_.mapInto(*shuffle, input.opener(runtime, files), order.firstPiece);
    reportColumns(*runtime.tables, facts);
  });
  const LineStamp stamp{checksum(identity_.map), checksum(joined(identity_.flags, "\n")), order.slot, order.owner};
  StateLines lines = stateLines();
  Buffer block;
  lines.appendFacts(block, stamp, order.firstPiece, facts);
  MergedEntries entries = shuffle->read(group.functors().workerLimit());
  saveEntries(plan.columns(), entries, runtime.interrupt, [&](const EntryKey& key, bool marked, Value saved) {
    lines.appendEntry(block, stamp, key, marked, saved);
    if (block.size() < runtime.chunkBytes) return;
    writer(block.view());
    block.clear();
  });
  if (!block.empty()) writer(block.view());
}

JobFacts ClusterJob::reduce(const CollectionData& lines, const Output& output, bool forResuming) const {
  const Strictness::Scope strictness(job_.runtime->strictness);
  PlanRun run(runtime(), runtime().groupBytes(1));
  run.judges = false;
  std::unique_ptr<Shuffle> shuffle = split_.grouping->newShuffle(run);
  run.facts = Intake(*this, *shuffle).read(lines);
  run.facts.judge(true);
  writeInOrder(run, *split_.grouping->reduceFrom(std::move(shuffle), run, forResuming), output);
  return std::move(run.facts);
}

}  // namespace mapfold
