#include <algorithm>
#include <array>
#include <optional>

#include "pipeline/gathering.hpp"
#include "pipeline/lookup/foreign_table.hpp"
#include "pipeline/lookup/join_key.hpp"
#include "pipeline/operands.hpp"
#include "pipeline/planner.hpp"
#include "pipeline/reshaping.hpp"
#include "pipeline/sources.hpp"

// The other collection is read once into a table, through the first stages of the lookup's pipeline that are the same
// for all documents. For each document, the table gives the candidates, and the other stages run on those alone.

namespace mapfold::pipeline {
namespace {

/// A `$lookup` as it was parsed.
struct Lookup {
  explicit Lookup(const StageCall& call);

  Value ownStages() const { return Value::arrayOf(stages.elements().subspan(sharedCount)); }
  /// `inner` has the variables that the key is to read.
  std::unique_ptr<JoinKey> makeKey(const Setting& inner) const {
    if (!localField.empty()) return std::make_unique<JoinKey>(localField, foreignField);
    const Value query = ownStages()[0]["$match"];
    return query.exists() ? std::make_unique<JoinKey>(query, inner) : std::make_unique<JoinKey>();
  }
  /// With variables of its own, for one worker.
  Setting ownSetting() const {
    Setting inner = setting.with(let);
    inner.checked = false;
    return inner;
  }

  Setting setting;
  std::string label;
  Shared::Lookup& slot;
  const CollectionData& from;
  Path as;
  Path localField;
  Path foreignField;
  Value let;
  std::vector<Expr> variables;
  Value stages;
  /// So many first stages run once, and make `sharedParts`. The others run for each document.
  size_t sharedCount = 0;
  std::vector<Part> sharedParts;
  std::vector<Part> ownParts;
  /// An `$unwind` of the matches follows, so they may come in several arrays.
  bool mayCut = false;
  /// What later stages expect of the matches.
  std::vector<PathDemand> laterDemands;
};

Shared::Lookup& slotOf(const StageCall& call) {
  expectFields(call.operand, "from as localField foreignField let pipeline", 2);
  auto& lookups = call.setting.shared.lookups;
  const void* key = call.operand.fields().data();
  const auto known = lookups.find(key);
  return known != lookups.end() ? known->second : lookups[key];
}

Lookup::Lookup(const StageCall& call)
    : setting(call.setting),
      label(call.label),
      slot(slotOf(call)),
      from(setting.shared.collection(call.operand["from"])),
      as(pathOf("as", call.operand["as"])),
      let(call.operand["let"]),
      stages(call.operand["pipeline"]) {
  if (call.operand["localField"].exists() || call.operand["foreignField"].exists() || !stages.exists()) {
    localField = pathOf("localField", call.operand["localField"]);
    foreignField = pathOf("foreignField", call.operand["foreignField"]);
  }
  if (!stages.exists() && let.exists()) throw Error::usage("let goes with a pipeline");
  if (!stages.exists()) stages = Value::arrayOf({});
  setting.inFacet = false;
  std::vector<Part> parts = parseInnerStages(stages, setting.with(let));
  for (const Field& field : let.fields()) variables.push_back(setting.compile(field.value));

  // With fields to join by, the stages follow the join, so only filters that cannot fail go before it.
  const auto own = std::ranges::find_if(parts, [&](const Part& part) {
    const auto mayFail = [&] { return stages[part.index].toString().find("\"$expr\"") != std::string::npos; };
    return part.correlated || (!localField.empty() && (part.kind != Part::Kind::Match || mayFail()));
  });
  sharedCount = own != parts.end() ? own->index : stages.size();
  sharedParts = optimized({parts.begin(), own});
  ownParts.assign(own, parts.end());
  const Value unwind = call.next["$unwind"];
  const Value unwound = unwind.isObject() && !unwind["includeArrayIndex"].exists() ? unwind["path"] : unwind;
  mayCut = ownParts.empty() && unwound == concat('$', dottedPath(as));
}

PathSet wantedOfMatches(const Lookup& lookup, const PathSet& wanted) {
  const PathSet* inner = wantedOf(wanted, lookup.as);
  return inner != nullptr ? *inner : PathSet();
}

/// One worker's copy of the stages that run for each document. They run on its thread, within its share of memory.
class OwnPipeline final : private DocumentSink {
 public:
  OwnPipeline(const Lookup& lookup, const Setting& inner, const Runtime& outer, const PathSet& wanted)
      : runtime_({.threads = 1, .memory = outer.memory, .tempDir = outer.tempDir}), wanted_{wanted, false} {
    runtime_.memory = 2 * outer.bufferBytes();
    runtime_.interrupt = outer.interrupt;
    const std::vector<Part> parts = optimized(parseStages(lookup.stages, inner, lookup.sharedCount));
    plan_ = planOf(parts, Checks(parts.size()), inner.shared);
    heldBytes_ = runtime_.groupBytes(1) / std::max<size_t>(holdersOf(parts), 1);
  }

  void run(std::function<void(BatchBuilder&)> candidates, Gathering& results) {
    results_ = &results;
    PlanRun run(runtime_, heldBytes_);
    run.judges = false;
    const auto source = plan_.open(
        run, [&](const PathSet&) { return oneChunk(std::move(candidates)); }, wanted_);
    const auto reader = source->reader();
    while (reader->next()) reader->read(*this);
  }

 private:
  bool take(const Batch& batch) override {
    scratch_.reset();
    for (const size_t row : batch.rows)
      results_->add(deepCopy(completed(batch.slot(row, 0), scratch_), results_->arena()));
    return true;
  }
  void skip(const std::function<std::string()>& /*explain*/) override {}

  Runtime runtime_;
  Wanted wanted_;
  Plan plan_;
  size_t heldBytes_;
  Gathering* results_ = nullptr;
  Arena scratch_;
};

class LookupStep final : public ReshapingStep {
 public:
  LookupStep(const Lookup& lookup, const ForeignTable& table, const Runtime& runtime, const PathSet& wanted,
             const Locator& locator)
      : ReshapingStep(locator, FieldSetter::layoutFor(wanted, lookup.as)),
        lookup_(lookup),
        table_(table),
        runtime_(runtime),
        inner_(lookup.ownSetting()),
        key_(lookup.makeKey(inner_)),
        matches_(runtime, runtime.bufferBytes()) {
    if (!lookup.ownParts.empty()) own_.emplace(lookup, inner_, runtime, wantedOfMatches(lookup, wanted));
  }

 private:
  /// Once the matches take this much, their documents go on.
  static constexpr size_t kBatchBytes = 256 << 10;

  bool reshape(const Batch& batch, BatchBuilder& builder, Arena& arena) override {
    matches_.clear();
    start_ = 0;
    const FieldSetter setter(builder, lookup_.as);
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
    placed(batch, row, lookup_.label, [&] {
      expectDocument(batch.slot(row, 0));
      findCandidates(batch.document(row), arena);
      if (own_) runOwnPipeline();
    });
    for (size_t i = 0; !own_ && i < refs_.size(); ++i) {
      const Value foreign = table_.load(refs_[i], matches_.arena());
      if (key_->byFields() && !key_->matches(foreign, arena)) continue;
      const bool cuts = lookup_.mayCut && matches_.size() != start_ && matches_.bytes() > 2 * kBatchBytes;
      if (cuts && !emit(batch, row, setter, builder)) return false;
      matches_.add(cuts ? table_.load(refs_[i], matches_.arena()) : foreign);
    }
    return emit(batch, row, setter, builder);
  }

  void findCandidates(const Document& document, Arena& arena) {
    const auto own = std::span(inner_.variables).last(lookup_.variables.size());
    for (size_t i = 0; i < own.size(); ++i) own[i]->value = lookup_.variables[i].evaluate(document, arena);
    hashes_.clear();
    refs_.clear();
    if (!key_->hashLocal(document, arena, hashes_)) return table_.findAll(refs_);
    for (const uint64_t hash : hashes_) table_.find(hash, refs_);
    if (hashes_.size() == 1) return;
    std::ranges::sort(refs_);
    refs_.erase(std::unique(refs_.begin(), refs_.end()), refs_.end());
  }

  void runOwnPipeline() {
    runtime_.interrupt.check();
    const auto candidates = [this](BatchBuilder& batch) {
      for (const ForeignTable::Ref ref : refs_) {
        const Value foreign = table_.load(ref, batch.arena());
        if ((!key_->byFields() || key_->matches(foreign, batch.arena())) && !batch.add(foreign, 0)) return;
      }
    };
    own_->run(candidates, matches_);
  }

  /// Adds the document with the matches since the last call.
  bool emit(const Batch& batch, size_t row, const FieldSetter& setter, BatchBuilder& builder) {
    const bool flushes = matches_.bytes() > kBatchBytes;
    if (flushes && !builder.flush()) return false;
    std::span<const Value> found = matches_.values().subspan(std::exchange(start_, matches_.size()));
    if (!flushes) found = builder.arena().copyArray(found);
    if (!setter.add(batch.slot(row, 0), Value::arrayOf(found), batch.marks[row])) return false;
    if (!flushes) return true;
    runtime_.interrupt.check();
    const bool more = builder.flush(matches_.backing());
    matches_.clear();
    start_ = 0;
    return more;
  }

  const Lookup& lookup_;
  const ForeignTable& table_;
  const Runtime& runtime_;
  const Setting inner_;
  const std::unique_ptr<JoinKey> key_;
  std::optional<OwnPipeline> own_;
  std::vector<uint64_t> hashes_;
  std::vector<ForeignTable::Ref> refs_;
  Gathering matches_;
  size_t start_ = 0;
};

class LookupStage final : public Stage {
 public:
  explicit LookupStage(std::shared_ptr<const Lookup> lookup) : lookup_(std::move(lookup)) {}

  PathSet reads(const PathSet& wanted) const override {
    PathSet paths = wanted;
    if (!lookup_->localField.empty()) paths.add(lookup_->localField);
    for (const Expr& variable : lookup_->variables) paths.add(variable.paths());
    return paths;
  }

  std::unique_ptr<Source> open(Opening opening) const override {
    const PathSet& wanted = opening.wanted.paths;
    const std::lock_guard lock(lookup_->slot.mutex);
    if (lookup_->slot.table == nullptr) lookup_->slot.table = readTable(wantedOfMatches(*lookup_, wanted));
    const auto makeStep = [this, table = lookup_->slot.table, &run = opening.run, wanted](const Locator& locator) {
      return std::make_unique<LookupStep>(*lookup_, *table, run.runtime, wanted, locator);
    };
    return throughSteps(opening.run, std::move(opening.input), makeStep);
  }

 private:
  std::shared_ptr<const ForeignTable> readTable(const PathSet& ofMatches) const {
    const Lookup& lookup = *lookup_;
    Shared& shared = lookup.setting.shared;
    PathSet paths = planOf(lookup.ownParts, Checks(lookup.ownParts.size()), shared).paths(ofMatches);
    paths.add(lookup.makeKey(lookup.ownSetting())->foreignPaths());
    std::vector<PathDemand> demands = checksOf(lookup.ownParts, lookup.setting, lookup.laterDemands).takeFirst();
    if (!lookup.foreignField.empty()) demands.push_back({lookup.foreignField});
    Plan plan = planOf(lookup.sharedParts, checksOf(lookup.sharedParts, lookup.setting, std::move(demands)), shared);
    if (!shared.scripts.empty()) plan.add(shared.scripts.holdingStage());

    std::mutex compiling;  // which counts the uses of outer variables
    const auto makeHasher = [&]() -> ForeignTable::Hasher {
      const std::lock_guard lock(compiling);
      return [key = std::shared_ptr(lookup.makeKey(lookup.ownSetting()))](const Batch& batch, size_t row, Arena& arena,
                                                                          std::vector<uint64_t>& hashes) {
        key->hashForeign(batch.document(row), arena, hashes);
      };
    };
    try {
      PlanRun run(shared.runtime, shared.heldBytes());
      return std::make_shared<const ForeignTable>(
          run, plan.open(run, lookup.from.opener(shared.runtime), {paths, false}), makeHasher, shared.tableBytes());
    } catch (const Error&) {
      rethrowAt("", lookup.label);
    }
  }

  std::shared_ptr<const Lookup> lookup_;
};

}  // namespace

void parseLookup(const StageCall& call) {
  const auto lookup = std::make_shared<Lookup>(call);
  Part part{.stage = std::make_shared<LookupStage>(lookup),
            .innerHolders = holdersOf(lookup->sharedParts),
            .readsOther = true};
  if (!lookup->mayCut) part.kind = Part::Kind::OneToOne;
  if (!lookup->localField.empty()) part.demands.push_back({lookup->localField});
  for (const Expr& variable : lookup->variables) addDemands(part.demands, variable);
  part.trace = [lookup](PathDemand& demand) {
    const size_t common = commonSteps(demand.path, lookup->as);
    if (common == demand.path.size()) return madeHere(demand);
    if (common < lookup->as.size()) return Lead::Before;
    const PathView rest = PathView(demand.path).subspan(common + (demand.path[common].isIndex() ? 1 : 0));
    lookup->laterDemands.push_back({Path(rest.begin(), rest.end()), demand.optional, demand.types});
    return Lead::Elsewhere;
  };
  call.parts.push_back(std::move(part));
}

}  // namespace mapfold::pipeline
