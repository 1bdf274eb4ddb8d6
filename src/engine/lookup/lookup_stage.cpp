#include "engine/lookup/lookup_stage.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "engine/exec/gathering.hpp"
#include "engine/exec/sources.hpp"
#include "engine/lookup/foreign_table.hpp"
#include "engine/lookup/match_memo.hpp"
#include "engine/stages/reshaping.hpp"

namespace mapfold {
namespace {

/// Runs a worker's further stages on its thread, within its share of memory.
class Refiner final : private DocumentSink {
 public:
  Refiner(const LookupWork& work, PlanRun& outer)
      : work_(work),
        outer_(outer),
        runtime_({.threads = 1, .memory = outer.runtime.memory, .tempDir = outer.runtime.tempDir}) {
    runtime_.memory = 2 * outer.runtime.bufferBytes();
    runtime_.interrupt = outer.runtime.interrupt;
  }

  void run(std::function<void(BatchBuilder&)> candidates, Gathering& results) {
    results_ = &results;
    PlanRun run(outer_, runtime_, runtime_.groupBytes(1) / std::max<size_t>(work_.holders, 1));
    run.judges = false;
    const auto source = work_.refine(run, [&](const PathSet&) { return oneChunk(std::move(candidates)); });
    const auto reader = source->reader();
    while (reader->next()) reader->read(*this);
    if (run.facts.skipped.count != 0) outer_.outermost().report({.skipped = run.facts.skipped});
  }

 private:
  bool take(const Batch& batch) override {
    scratch_.reset();
    for (const size_t row : batch.rows)
      results_->add(deepCopy(completed(batch.slot(row, 0), scratch_), results_->arena()));
    return true;
  }
  void skip(const std::function<std::string()>& explain) override {
    outer_.outermost().report({.skipped = {1, {explain()}}});
  }

  const LookupWork& work_;
  PlanRun& outer_;
  Runtime runtime_;
  Gathering* results_ = nullptr;
  Arena scratch_;
};

/// A lookup's other collection, once it has been read.
struct OtherSide {
  std::optional<ForeignTable> table;
  KeyTypes types;
};

class LookupStep final : public ReshapingStep {
 public:
  LookupStep(const LookingUp& lookup, const std::string& label, LookupWork work, const ForeignTable& table,
             JoinCheck& check, PlanRun& run, const PathSet& wanted, const Locator& locator)
      : ReshapingStep(locator, FieldSetter::layoutFor(wanted, lookup.as)),
        lookup_(lookup),
        label_(label),
        table_(table),
        check_(check),
        runtime_(run.runtime),
        work_(std::move(work)),
        key_(work_.key.get()),
        matches_(runtime_, runtime_.bufferBytes()) {
    if (work_.refine) own_.emplace(work_, run);
    if (lookup.graph) graph_.emplace(*lookup.graph, *key_, table, runtime_);
  }

  void finish(JobFacts& /*facts*/) override { check_.add(JoinCheck::Left, key_->localTypes); }

 private:
  using Answer = MatchMemo::Answer;

  /// Once the matches take this much, their documents go on.
  static constexpr size_t kBatchBytes = 256 << 10;
  /// Up to so much copying is lost where it turns out that few searches start alike.
  static constexpr size_t kMostForSearches = 32 << 20;

  bool reshape(const Batch& batch, BatchBuilder& builder, Arena& arena) override {
    clearMatches();
    memo_.settle();
    const FieldSetter setter(builder, lookup_.as);
    if (graph_) return search(batch, setter, builder, arena);
    if (own_ || !key_->byFields()) {
      return std::ranges::all_of(batch.rows, [&](size_t row) { return joinAny(batch, row, setter, builder, arena); });
    }
    // Most joins have a plain key on each side, and one match at most.
    const size_t count = batch.rows.size();
    std::array<Value, Batch::kMostRows> keys;
    std::array<uint64_t, Batch::kMostRows> hashes;
    std::array<ForeignTable::Ref, Batch::kMostRows> refs;
    const PathInBatch path(batch, key_->localPath());
    for (size_t i = 0; i < count; ++i) {
      PathView rest;
      keys[i] = path.walk(batch.rows[i], rest);
      if (!keys[i].isArray()) key_->localTypes.add(keys[i]);
      hashes[i] = keys[i].isArray() ? JoinKey::kAnyHash : key_->hashOf(keys[i]);
    }
    table_.findSingles(std::span(hashes).first(count), refs.data());
    for (size_t i = 0; i < count; ++i) {
      const size_t row = batch.rows[i];
      const bool isPlain = !keys[i].isArray() && !keys[i].isNull() && refs[i] != ForeignTable::kUnknown;
      const Value found = isPlain ? singleMatch(keys[i], refs[i], builder.arena()) : Value();
      if (!(found.exists() ? setter.add(batch.slot(row, 0), found, batch.marks[row])
                           : joinAny(batch, row, setter, builder, arena)))
        return false;
    }
    return true;
  }

  /// The array of matches, or missing if it takes more to tell.
  Value singleMatch(Value key, ForeignTable::Ref ref, Arena& arena) const {
    if (ref == ForeignTable::kNone) return Value::arrayOf({});
    const std::span<Value> match = arena.allocateArray<Value>(1);
    match[0] = table_.load(ref, arena);
    const Value other = fieldAt(match[0], key_->foreignPath());
    const bool equal =
        key.isInteger() && other.isInteger() ? key.bits() == other.bits() : other.exists() && key == other;
    return equal ? Value::arrayOf(match) : Value();
  }

  bool joinAny(const Batch& batch, size_t row, const FieldSetter& setter, BatchBuilder& builder, Arena& arena) {
    const Answer* const known = placed(batch, row, label_, [&] {
      expectDocument(batch.slot(row, 0));
      takeLocal(batch.document(row), arena);
      return own_ ? refine() : nullptr;
    });
    const auto add = [&](ForeignTable::Ref ref) {
      const Value foreign = table_.load(ref, matches_.arena());
      if (key_->byFields() && !key_->matches(foreign, arena)) return true;
      const bool cuts = lookup_.mayCut && matches_.size() != start_ && matches_.bytes() > 2 * kBatchBytes;
      if (cuts && !emit(batch, row, setter, builder)) return false;
      matches_.add(cuts ? table_.load(ref, matches_.arena()) : foreign);
      return true;
    };
    return (own_ || forEachCandidate(add)) && emit(batch, row, setter, builder, known);
  }

  void takeLocal(const Document& document, Arena& arena) {
    for (size_t i = 0; i < work_.variables.size(); ++i)
      *work_.variables[i] = lookup_.variables[i].evaluate(document, arena);
    hashes_.clear();
    isHashed_ = key_->hashLocal(document, arena, hashes_);
  }

  /// Until `visit` gives false. They are found a few at first, since a limit may want no more.
  template <class Visit>
  bool forEachCandidate(const Visit& visit) {
    if (!isHashed_) {
      refs_.clear();
      table_.findAll(refs_);
      return std::ranges::all_of(refs_, visit);
    }
    size_t most = Batch::kMostRows;
    for (ForeignTable::Ref from = 0; from != ForeignTable::kNone; most *= 4) {
      from = table_.find(hashes_, from, most, refs_);
      if (!std::ranges::all_of(refs_, visit)) return false;
    }
    return true;
  }

  bool search(const Batch& batch, const FieldSetter& setter, BatchBuilder& builder, Arena& arena) {
    const auto evaluate = [&](const Batch& some) {
      for (const size_t row : some.rows) expectDocument(some.slot(row, 0));
      return lookup_.variables[0].evaluate(some, arena);
    };
    return computeThenUse(batch, label_, evaluate, [&](const Batch& some, ValueColumn starts) {
      std::array<Answer*, Batch::kMostRows> answers{};
      if (!memo_.isFutile()) memo_.findEach(some.rows, starts, answers.data());
      return std::ranges::all_of(some.rows, [&](size_t row) {
        if (memo_.recall(answers[row])) return emit(some, row, setter, builder, answers[row]);
        placed(some, row, label_, [&] { graph_->run(starts[row], matches_); });
        memo_.remember(answers[row], matches_.values().subspan(start_));
        return emit(some, row, setter, builder);
      });
    });
  }

  /// Adds the matches, unless it returns them.
  const Answer* refine() {
    // With fewer candidates, to run the stages again costs little.
    constexpr size_t kWorthRemembering = 16;
    runtime_.interrupt.check();
    Answer* const earlier = memo_.empty() ? nullptr : ask();
    if (memo_.recall(earlier)) return earlier;
    size_t count = 0;
    const auto candidates = [&](BatchBuilder& batch) {
      forEachCandidate([&](ForeignTable::Ref ref) {
        ++count;
        const Value foreign = table_.load(ref, batch.arena());
        return (key_->byFields() && !key_->matches(foreign, batch.arena())) || batch.add(foreign, 0);
      });
    };
    own_->run(candidates, matches_);
    if (work_.isRepeatable && count >= kWorthRemembering)
      memo_.remember(earlier != nullptr ? earlier : ask(), matches_.values().subspan(start_));
    return nullptr;
  }

  Answer* ask() {
    memo_.start();
    for (const auto& variable : work_.variables) memo_.dependOn(*variable);
    for (const Value key : key_->localValues()) memo_.dependOn(key);
    return memo_.find();
  }

  /// Adds the document with the matches that are `known`, or else those since the last call.
  bool emit(const Batch& batch, size_t row, const FieldSetter& setter, BatchBuilder& builder,
            const Answer* known = nullptr) {
    if (known != nullptr) recalledBytes_ += known->bytes;
    const bool flushes = matches_.bytes() + recalledBytes_ > kBatchBytes;
    if (flushes && !builder.flush()) return false;
    std::span<const Value> found = matches_.values().subspan(std::exchange(start_, matches_.size()));
    found = known != nullptr ? known->matches : flushes ? found : builder.arena().copyArray(found);
    if (!setter.add(batch.slot(row, 0), Value::arrayOf(found), batch.marks[row])) return false;
    if (!flushes) return true;
    runtime_.interrupt.check();
    const bool more = builder.flush(matches_.backing());
    clearMatches();
    return more;
  }

  void clearMatches() {
    matches_.clear();
    start_ = recalledBytes_ = 0;
  }

  const LookingUp& lookup_;
  const std::string& label_;
  const ForeignTable& table_;
  JoinCheck& check_;
  const Runtime& runtime_;
  const LookupWork work_;
  JoinKey* const key_;
  std::optional<Refiner> own_;
  std::optional<GraphSearch> graph_;
  MatchMemo memo_{std::min(runtime_.bufferBytes(), lookup_.graph ? kMostForSearches : SIZE_MAX)};
  std::vector<uint64_t> hashes_;
  bool isHashed_ = false;
  std::vector<ForeignTable::Ref> refs_;
  Gathering matches_;
  size_t start_ = 0;
  /// Of the matches that lie in the memo.
  size_t recalledBytes_ = 0;
};

std::shared_ptr<const OtherSide> readTable(PlanRun& outermost, const std::function<LookupWork()>& makeWork,
                                           const std::function<std::unique_ptr<Source>(PlanRun&)>& open) {
  std::mutex compiling;  // which counts the uses of outer variables
  std::vector<std::shared_ptr<JoinKey>> keys;
  const auto makeHasher = [&]() -> ForeignTable::Hasher {
    const std::lock_guard lock(compiling);
    return [key = keys.emplace_back(makeWork().key)](const Batch& batch, size_t row, Arena& arena,
                                                     std::vector<uint64_t>& hashes) {
      key->hashForeign(batch.document(row), arena, hashes);
    };
  };
  PlanRun run(outermost, outermost.runtime, outermost.heldBytes());
  const auto other = std::make_shared<OtherSide>();
  other->table.emplace(run, open(run), makeHasher, outermost.tableBytes());
  outermost.report({.skipped = run.facts.skipped});
  for (const auto& key : keys) other->types.merge(key->foreignTypes);
  return other;
}

}  // namespace

std::unique_ptr<Source> lookupStage(const LookingUp& lookup, const std::function<LookupWork()>& makeWork,
                                    const std::function<std::unique_ptr<Source>(PlanRun&)>& openTable,
                                    Opening opening) {
  PlanRun& outermost = opening.run.outermost();
  const auto* other = static_cast<const OtherSide*>(outermost.once(lookup.identity, [&] {
    try {
      return readTable(outermost, makeWork, openTable);
    } catch (const Error&) {
      rethrowAt("", opening.label);
    }
  }));
  const auto check = std::make_shared<JoinCheck>();
  check->add(JoinCheck::Right, other->types);
  opening.run.judgeWithPass([check, &label = opening.label] { check->judge(label); });
  return throughSteps(opening, [&lookup, &label = opening.label, makeWork, other, check, &run = opening.run,
                                &wanted = opening.wanted](const Locator& locator) {
    return std::make_unique<LookupStep>(lookup, label, makeWork(), *other->table, *check, run, wanted.paths, locator);
  });
}

}  // namespace mapfold
