#include "engine/stages/join_stage.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "engine/checks/key_check.hpp"
#include "engine/exec/pass.hpp"
#include "engine/exec/placed_selector.hpp"
#include "engine/exec/value_list.hpp"
#include "engine/shuffle/range_source.hpp"
#include "engine/stages/reshaping.hpp"
#include "value/key.hpp"
#include "value/packed.hpp"

// Each document is an entry: its key is the group, its side the column, and its position and itself the detail.

namespace mapfold {
namespace {

/// Right comes first in a group: its documents are collected, and the left ones stream past them.
enum Side : size_t { Right, Left };

constexpr size_t kPositionBytes = sizeof(uint64_t);

struct SideScan {
  const JoinRules& rules;
  Side side;
  size_t findingsNumber;
  /// Of the keys that can match.
  KeyTypes keyTypes;
  /// What is read of its documents in the results. The key's own paths need not be kept twice.
  RowLayout kept;
  std::mutex mutex{};
};

class SideWorker final : public ScanWorker {
 public:
  /// What the first side leaves in memory stays there while the second is read, so each side has half.
  SideWorker(SideScan& scan, Shuffle& shuffle, size_t workers)
      : scan_(scan),
        side_(scan.side == Left ? scan.rules.left : scan.rules.right),
        key_(side_.key, option("JoinOptions::on")),
        writer_(shuffle, 2 * workers),
        keyTypes_(side_.keyParts) {
    for (const RowLayout::Slot& slot : scan.kept.slots()) kept_.emplace_back(slot.step.name.text(), Value());
    key_.obey(shuffle.runtime().interrupt);
  }

  void beginChunk(uint64_t ticket) override { position_ = ticket << 32; }
  void sample(Value document) override { findings_.sample(document, position_ >> 32); }

  void take(const Batch& batch) override {
    findings_.documents += batch.rows.size();
    auto keyless = batch.rows.begin();
    // `tags[]` of an empty list gives no row.
    const auto addKeylessBefore = [&](size_t row) {
      for (; keyless != batch.rows.end() && *keyless <= row; ++keyless) {
        if (*keyless != row) add(nullptr, batch.slot(*keyless, 0));
      }
    };
    key_.select(batch, [&](const PlacedSelector::Rows& rows) {
      for (size_t row = 0; row < rows.count; ++row) {
        addKeylessBefore(rows.sources[row]);
        add(rows.column(0)[row], batch.slot(rows.sources[row], 0));
      }
    });
    addKeylessBefore(Batch::kMostRows);
  }

  void finish(JobFacts& facts) override {
    writer_.finish();
    facts.input = findings_.documents;
    facts.emits = emits_;
    findings_.title = scan_.side == Left ? "left side" : "right side";
    key_.report(findings_);
    facts.findings[scan_.findingsNumber] = std::move(findings_);
    const std::lock_guard lock(scan_.mutex);
    scan_.keyTypes.merge(keyTypes_);
  }

 private:
  void add(Value key, Value document) {
    ++position_;
    if (scan_.rules.canMatch(key)) {
      keyTypes_.add(key);
    } else if (!side_.keepsUnmatched) {
      return;
    }
    group_.clear();
    appendKey(group_, key.isNull() ? Value(nullptr) : key);
    detail_.clear();
    detail_.appendBigEndian(position_);
    scan_.kept.fill(kept_.data(), 0, document);
    pack(detail_, kept_[0].value);
    writer_.append(group_.view(), scan_.side, detail_.view());
    ++emits_;
  }

  SideScan& scan_;
  const JoinSide& side_;
  PlacedSelector key_;
  ShuffleWriter writer_;
  Findings findings_;
  KeyTypes keyTypes_;
  uint64_t position_ = 0;
  uint64_t emits_ = 0;
  Buffer group_;
  Buffer detail_;
  std::vector<Field> kept_;
};

class Pairer final : public RangeReader {
 public:
  Pairer(const Runtime& runtime, const JoinRules& rules)
      : runtime_(runtime), rules_(rules), rights_(runtime, runtime.bufferBytes()) {}

  void read(MergedEntries& entries, BatchBuilder& batch) override {
    batch_ = &batch;
    while (!entries.atEnd() && pairNext(entries)) ++keys_;
  }
  void finish(JobFacts& facts) override { facts.keys = keys_; }

 private:
  static constexpr size_t kMostHeld = 64 << 10;

  /// Takes the entries of one key. False if no more are wanted.
  bool pairNext(MergedEntries& entries) {
    // The results of many keys share a batch, so their parts lie here until there is enough of them.
    if (arena_.usedBytes() + rights_.arena().usedBytes() > kMostHeld || !rights_.values().fitsInMemory()) {
      if (!batch_->flush()) return false;
      arena_.reset();
      rights_.clear();
    }
    group_ = arena_.copy(entries.peek().group());
    ByteReader group(group_);
    key_ = readKey(group, arena_);
    rights_.startAnew();
    while (const auto packed = take(entries, Right)) {
      ByteReader kept(rights_.arena().copy(*packed));
      rights_.add(unpack(kept, rights_.arena()));
    }
    const Values rights = rights_.values();
    const bool hasPartners = !rights.empty() && rules_.canMatch(key_);
    bool matched = false;
    while (const auto packed = take(entries, Left)) {
      if (!hasPartners && !rules_.left.keepsUnmatched) continue;
      if (leftArena_.usedBytes() > kMostHeld) {
        if (!batch_->flush()) return false;
        leftArena_.reset();
      }
      ByteReader reader(leftArena_.copy(*packed));
      const Value left = unpack(reader, leftArena_);
      const Value none = nullptr;
      if (!addEach(left, hasPartners ? rights : Values({&none, 1}))) return false;
      matched = hasPartners;
    }
    return matched || !rules_.right.keepsUnmatched || addEach(nullptr, rights);
  }

  /// The next packed document of this key and side. It lasts until the next call that gives one.
  std::optional<std::string_view> take(MergedEntries& entries, Side side) {
    if (entries.atEnd() || entries.peek().column() != side || entries.peek().group() != group_) return std::nullopt;
    if (++taken_ % 1024 == 0) runtime_.interrupt.check();
    return entries.take().key.detail().substr(kPositionBytes);
  }

  bool addEach(Value left, const Values& rights) {
    const auto add = [&](Value right) {
      const std::array<Field, 2> sides = {{{"left", left}, {"right", right}}};
      return addResult(*batch_, key_, Value::objectOf(batch_->arena().copyArray<Field>(sides)));
    };
    return std::all_of(rights.begin(), rights.end(), add);
  }

  const Runtime& runtime_;
  const JoinRules& rules_;
  BatchBuilder* batch_ = nullptr;
  Arena arena_;
  std::string_view group_;
  Value key_;
  ValueList rights_;
  Arena leftArena_;
  uint64_t taken_ = 0;
  uint64_t keys_ = 0;
};

}  // namespace

std::unique_ptr<Source> joinStage(const JoinRules& rules, const std::function<std::unique_ptr<Source>()>& openRight,
                                  Opening opening) {
  PlanRun& run = opening.run;
  auto shuffle = std::make_unique<Shuffle>(run.runtime, std::vector{Column(), Column()}, run.heldBytes());
  const auto read = [&](Side side, const std::unique_ptr<Source>& source) {
    const PathSet* kept = wantedOf(opening.wanted.paths, splitPath(side == Left ? "value.left" : "value.right"));
    SideScan shared{rules, side, side == Left ? opening.number : SIZE_MAX - opening.number,
                    KeyTypes((side == Left ? rules.left : rules.right).keyParts),
                    RowLayout(kept != nullptr ? *kept : PathSet())};
    scan(run, *source, [&](size_t workers) { return std::make_unique<SideWorker>(shared, *shuffle, workers); });
    return shared.keyTypes;
  };
  const KeyTypes lefts = read(Left, std::exchange(opening.input, nullptr));
  const KeyTypes rights = read(Right, openRight());
  const std::string unlike = lefts.explainUnlike(rights);
  if (run.runtime.strictness.on && !unlike.empty()) throw Error(unlike);
  return readRanges(run, std::move(shuffle), [&rules, &run] { return std::make_unique<Pairer>(run.runtime, rules); });
}

}  // namespace mapfold
