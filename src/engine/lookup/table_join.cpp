#include "engine/lookup/table_join.hpp"

#include <array>
#include <random>

#include "base/mixing.hpp"
#include "base/option_names.hpp"
#include "engine/checks/key_check.hpp"
#include "engine/exec/placed_selector.hpp"
#include "engine/lookup/foreign_table.hpp"
#include "engine/stages/reshaping.hpp"
#include "value/key.hpp"

// The table has an array for each key of a document: the key's bytes and, for pairs, the document.

namespace mapfold {
namespace {

/// What the workers of both sides share.
struct TableJoin {
  struct Side {
    const JoinSide& rules;
    const char* title;
    size_t findingsNumber;
    /// Of its documents in the pairs. Null for nothing.
    const PathSet* wanted;
    KeyTypes types{rules.keyParts};
    /// All of its first document, for suggestions.
    OwnedValue first{};
  };

  TableJoin(const Joining& planned, const Opening& opening)
      : join(planned),
        left{join.left, "left side", opening.number, wantedOf(opening.wanted.paths, splitPath("value.left"))},
        right{join.right, "right side", SIZE_MAX - opening.number,
              wantedOf(opening.wanted.paths, splitPath("value.right"))},
        wantsKeys(wantedOf(opening.wanted.paths, "_id") != nullptr) {}

  /// Eight bytes past the key must be readable.
  uint64_t hashOf(std::string_view key) const {
    // A number's content starts after its tag, and is read as it was just written.
    uint64_t state = seed + key.size() + static_cast<uint8_t>(key[0]);
    for (size_t at = 1; at + 1 < key.size(); at += 8) {
      const size_t rest = key.size() - 1 - at;
      state = mixedBits(state ^ (loadBytes<uint64_t>(key.data() + at) & UINT64_MAX >> (rest < 8 ? 64 - 8 * rest : 0)));
    }
    return state | 1;
  }

  const Joining& join;
  Side left;
  Side right;
  const bool wantsKeys;
  /// So that nobody can prepare keys that collide.
  const uint64_t seed = std::random_device()();
  std::optional<ForeignTable> table;
  std::mutex mutex;
};

/// Works out the keys of one side, for the step that uses them and for the checks.
class KeyedStep : public Step {
 public:
  KeyedStep(TableJoin& shared, TableJoin::Side& side, const Locator& locator)
      : shared_(shared),
        side_(side),
        builder_(PathSet::all(), locator),
        key_(side.rules.key, option("JoinOptions::on")),
        types_(side.rules.keyParts) {
    if (side.wanted == nullptr) return;
    for (const PathSet::Branch& branch : side.wanted->branches()) wantedNames_.emplace_back(branch.name);
  }

  void obey(const Interrupt& interrupt) final { key_.obey(*(interrupt_ = &interrupt)); }
  void beginChunk(uint64_t ticket) final { ticket_ = ticket; }
  void sample(Value document, DocumentSink& next) final {
    findings_.sample(document, ticket_);
    if (!shared_.table) {
      if (ticket_ == 0 && !side_.first.exists()) side_.first = document;
    } else if (shared_.join.gives != Joining::Gives::Pairs) {
      next.sample(document);
    } else {
      const bool isLeft = &side_ == &shared_.left;
      const OwnedValue sides = object({{"left", isLeft ? document : view(shared_.left.first)},
                                       {"right", isLeft ? view(shared_.right.first) : document}});
      next.sample(view(object({{"value", sides}})));
    }
  }
  void finish(JobFacts& facts) final {
    facts.input += findings_.documents;
    findings_.title = side_.title;
    key_.report(findings_);
    facts.findings[side_.findingsNumber] = std::move(findings_);
    const std::lock_guard lock(shared_.mutex);
    side_.types.merge(types_);
  }

 protected:
  /// Ends the work on a batch whose documents are no longer wanted.
  struct Ended {};

  /// Calls `use(rows)` with the keys encoded. One that cannot match has the hash zero.
  template <class Use>
  void forKeys(const Batch& batch, const Use& use) {
    findings_.documents += batch.rows.size();
    key_.select(batch, [&](const PlacedSelector::Rows& rows) {
      bytes_.clear();
      for (size_t i = 0; i < rows.count; ++i) {
        const Value key = nullIfMissing(rows.column(0)[i]);
        const bool canMatch = shared_.join.canMatch(key);
        if (canMatch) types_.add(key);
        appendKey(bytes_, key);
        ends_[i + 1] = bytes_.size();
        hashes_[i] = canMatch ? shared_.hashOf(keyAt(i)) : 0;
      }
      use(rows);
    });
  }
  std::string_view keyAt(size_t index) const {
    return bytes_.view().substr(ends_[index], ends_[index + 1] - ends_[index]);
  }

  /// A plain value, without the fields that only the key needed.
  Value wantedPart(Value document, Arena& arena) const {
    if (side_.wanted == nullptr) return Value::objectOf({});
    if (side_.wanted->isAll() || !isPartial(document)) return completed(document, arena);
    const std::span<Field> fields = arena.allocateArray<Field>(wantedNames_.size());
    size_t count = 0;
    for (const PathStep& name : wantedNames_) {
      const Value value = name.fieldOf(document);
      if (value.exists()) fields[count++] = {name.name.text(), value.isObject() ? completed(value, arena) : value};
    }
    return Value::objectOf(fields.first(count));
  }

  /// `produce` adds to the builder.
  template <class Produce>
  bool give(DocumentSink& next, const Produce& produce) {
    bool more = false;
    builder_.readChunk(next, [&] {
      produce();
      more = builder_.flush();
    });
    return more;
  }
  void add(Value document, uint64_t mark) {
    if (!builder_.add(document, mark)) throw Ended();  // which `readChunk` takes as the end
  }

  TableJoin& shared_;
  TableJoin::Side& side_;
  BatchBuilder builder_;
  const Interrupt* interrupt_ = nullptr;
  std::array<uint64_t, Batch::kMostRows> hashes_{};

 private:
  std::vector<PathStep> wantedNames_;
  PlacedSelector key_;
  KeyTypes types_;
  Findings findings_;
  uint64_t ticket_ = 0;
  Buffer bytes_;
  std::array<size_t, Batch::kMostRows + 1> ends_{};
};

class FillingStep final : public KeyedStep {
 public:
  using KeyedStep::KeyedStep;

  bool take(const Batch& batch, DocumentSink& next) override {
    const bool withDocuments = shared_.join.gives == Joining::Gives::Pairs;
    return give(next, [&] {
      forKeys(batch, [&](const PlacedSelector::Rows& rows) {
        for (size_t i = 0; i < rows.count; ++i) {
          if (hashes_[i] == 0) continue;
          Arena& arena = builder_.arena();
          const std::span<Value> entry = arena.allocateArray<Value>(withDocuments ? 2 : 1);
          entry[0] = keyAt(i);
          if (withDocuments) entry[1] = wantedPart(batch.slot(rows.sources[i], 0), arena);
          add(Value::arrayOf(entry), batch.marks[rows.sources[i]]);
        }
        if (!builder_.flush()) throw Ended();
      });
    });
  }
};

class ProbingStep final : public KeyedStep {
 public:
  using KeyedStep::KeyedStep;

  bool take(const Batch& batch, DocumentSink& next) override {
    return shared_.join.gives == Joining::Gives::Pairs ? give(next, [&] { pair(batch); }) : choose(batch, next);
  }

 private:
  bool choose(const Batch& batch, DocumentSink& next) {
    std::array<bool, Batch::kMostRows> matched{};
    forKeys(batch, [&](const PlacedSelector::Rows& rows) {
      shared_.table->findSingles(std::span(hashes_).first(rows.count), singles_.data());
      for (size_t i = 0; i < rows.count; ++i) {
        builder_.arena().reset();
        forMatches(i, 1, [&](Value /*entry*/) { return !(matched[rows.sources[i]] = true); });
      }
    });
    RowList kept;
    for (const Batch::Row row : batch.rows)
      kept.addIf(matched[row] == (shared_.join.gives == Joining::Gives::Matched), row);
    return kept.rows().empty() || next.take(batch.only(kept.rows()));
  }

  void pair(const Batch& batch) {
    constexpr size_t kMatchesAtOnce = 1024;
    const bool keepsUnmatched = side_.rules.keepsUnmatched;
    std::array<bool, Batch::kMostRows> hasKey{};
    forKeys(batch, [&](const PlacedSelector::Rows& rows) {
      shared_.table->findSingles(std::span(hashes_).first(rows.count), singles_.data());
      for (size_t i = 0; i < rows.count; ++i) {
        const size_t row = rows.sources[i];
        bool matched = false;
        forMatches(i, kMatchesAtOnce,
                   [&](Value entry) { return addPair(batch, row, keyAt(i), entry[1]), matched = true; });
        if (!matched && keepsUnmatched) addPair(batch, row, keyAt(i), nullptr);
        hasKey[row] = true;
      }
    });
    for (const size_t row : batch.rows) {
      if (keepsUnmatched && !hasKey[row]) addPair(batch, row, "", nullptr);
    }
  }

  /// Visits the table's entries for a key, while `visit` returns true. They lie in the builder's arena.
  template <class Visit>
  void forMatches(size_t index, size_t atOnce, const Visit& visit) {
    if (hashes_[index] == 0 || singles_[index] == ForeignTable::kNone) return;
    const auto goesOn = [&](ForeignTable::Ref ref) {
      const Value entry = shared_.table->load(ref, builder_.arena());
      return entry[0].bytes() != keyAt(index) || visit(entry);
    };
    if (singles_[index] != ForeignTable::kUnknown) return void(goesOn(singles_[index]));
    for (ForeignTable::Ref from = 0; from != ForeignTable::kNone;) {
      if (from != 0) interrupt_->check();
      from = shared_.table->find({&hashes_[index], 1}, from, atOnce, refs_);
      if (!std::ranges::all_of(refs_, goesOn)) return;
    }
  }

  void addPair(const Batch& batch, size_t row, std::string_view key, Value other) {
    Arena& arena = builder_.arena();
    const Value own = wantedPart(batch.slot(row, 0), arena);
    const bool isLeft = &side_ == &shared_.left;
    const std::span<Field> fields = arena.allocateArray<Field>(4);
    ByteReader bytes(shared_.wantsKeys ? arena.copy(key) : "");
    fields[0] = {"_id", bytes.atEnd() ? Value(nullptr) : readKey(bytes, arena)};
    fields[1] = {"value", Value::objectOf(fields.subspan(2))};
    fields[2] = {"left", isLeft ? own : other};
    fields[3] = {"right", isLeft ? other : own};
    add(Value::objectOf(fields.first(2)), batch.marks[row]);
  }

  std::array<ForeignTable::Ref, Batch::kMostRows> singles_{};
  std::vector<ForeignTable::Ref> refs_;
};

}  // namespace

std::unique_ptr<Source> tableJoinStage(const Joining& join, const std::function<std::unique_ptr<Source>()>& openRight,
                                       Opening opening) {
  PlanRun& run = opening.run;
  const auto shared = std::make_shared<TableJoin>(join, opening);
  const bool holdsLeft = join.table == Joining::Table::Left;
  auto entries = throughSteps(run, holdsLeft ? std::move(opening.input) : openRight(), [&](const Locator& locator) {
    return std::make_unique<FillingStep>(*shared, holdsLeft ? shared->left : shared->right, locator);
  });
  const auto makeHasher = [&]() -> ForeignTable::Hasher {
    return [&shared](const Batch& batch, size_t row, Arena& /*arena*/, std::vector<uint64_t>& hashes) {
      hashes.push_back(shared->hashOf(batch.slot(row, 0)[0].bytes()));
    };
  };
  shared->table.emplace(run, std::move(entries), makeHasher, run.tableBytes());
  run.judgeWithPass([weak = std::weak_ptr(shared), &run] {
    const auto sides = weak.lock();
    const std::string unlike = sides != nullptr ? sides->left.types.explainUnlike(sides->right.types) : "";
    if (run.runtime.strictness.on && !unlike.empty()) throw Error(unlike);
  });
  return throughSteps(
      run, holdsLeft ? openRight() : std::move(opening.input), [shared, holdsLeft](const Locator& locator) {
        return std::make_unique<ProbingStep>(*shared, holdsLeft ? shared->right : shared->left, locator);
      });
}

}  // namespace mapfold
