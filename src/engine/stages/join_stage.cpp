#include "engine/stages/join_stage.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "engine/exec/pass.hpp"
#include "engine/exec/value_list.hpp"
#include "engine/shuffle/range_source.hpp"
#include "engine/stages/kept_fields.hpp"
#include "engine/stages/side_keys.hpp"
#include "value/key.hpp"

// Each document is an entry: its key is the group, its side the column, and its position and itself the detail.

namespace mapfold {
namespace {

using enum JoinCheck::Side;

/// Right comes first in a group: its documents are collected, and the left ones stream past them.
constexpr size_t columnOf(JoinCheck::Side side) { return side == Right ? 0 : 1; }

constexpr size_t kPositionBytes = sizeof(uint64_t);

struct SortedJoin {
  const JoinRules& rules;
  size_t number;
  std::array<KeptFields, 2> kept;
  JoinCheck check{};
  std::mutex mutex{};
  /// For each side, by position.
  std::array<std::map<uint64_t, TotalsRow>, 2> totals{};
};

class SideWorker final : public ScanWorker {
 public:
  /// What the first side leaves in memory stays there while the second is read, so each side has half.
  SideWorker(SortedJoin& join, JoinCheck::Side side, Shuffle& shuffle, size_t workers)
      : join_(join), side_(side), keys_(join.rules, side, join.check, join.number), writer_(shuffle, 2 * workers) {
    keys_.obey(shuffle.runtime().interrupt);
  }

  void beginChunk(uint64_t ticket) override { position_ = ticket << 32; }
  void sample(Value document) override { keys_.sample(document, position_ >> 32); }

  void take(const Batch& batch) override {
    join_.kept[side_].packThenUse(batch, details_, kPositionBytes, [this](const Batch& some) {
      return keys_.forEach(some, [&] { addEntries(some); }), true;
    });
  }

  void finish(JobFacts& facts) override {
    writer_.finish();
    keys_.finish(facts);
    facts.emits = emits_;
  }

 private:
  void addEntries(const Batch& batch) {
    for (size_t i = 0; i < keys_.size(); ++i) {
      Buffer& detail = details_[keys_.rowOf(i)];
      storeBytes(detail.data(), __builtin_bswap64(++position_));
      writer_.append(keys_[i], columnOf(side_), detail.view());
      if (batch.marks[keys_.rowOf(i)] < kTotalsMark) continue;
      const std::lock_guard lock(join_.mutex);
      join_.totals[side_].try_emplace(position_, batch.document(keys_.rowOf(i)).place());
    }
    emits_ += keys_.size();
  }

  SortedJoin& join_;
  const JoinCheck::Side side_;
  SideKeys keys_;
  ShuffleWriter writer_;
  uint64_t position_ = 0;
  uint64_t emits_ = 0;
  RowBytes details_;
};

class Pairer final : public RangeReader {
 public:
  Pairer(const Runtime& runtime, std::shared_ptr<const SortedJoin> join)
      : runtime_(runtime), join_(std::move(join)), rules_(join_->rules), rights_(runtime, runtime.bufferBytes()) {}

  void read(MergedEntries& entries, BatchBuilder& batch) override {
    batch_ = &batch;
    while (!entries.atEnd() && pairNext(entries)) ++keys_;
  }
  void finish(JobFacts& facts) override { facts.keys = keys_; }
  Place locate(uint64_t mark) const override { return mark != 0 ? marked_->place() : Place(); }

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
    rightTotals_.clear();
    for (size_t index = 0; const auto packed = take(entries, Right); ++index) {
      rights_.add(join_->kept[Right].unpack(rights_.arena().copy(*packed), rights_.arena()));
      if (takenTotals_ != nullptr) rightTotals_[index] = takenTotals_;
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
      const Value left = join_->kept[Left].unpack(leftArena_.copy(*packed), leftArena_);
      if (!(hasPartners ? addEach(left, takenTotals_, rights) : add(left, nullptr, takenTotals_))) return false;
      matched = hasPartners;
    }
    return matched || !rules_.right.keepsUnmatched || addEach(nullptr, nullptr, rights);
  }

  /// The next packed document of this key and side. It lasts until the next call that gives one, which also sets
  /// `takenTotals_`.
  std::optional<std::string_view> take(MergedEntries& entries, JoinCheck::Side side) {
    if (entries.atEnd() || entries.peek().column() != columnOf(side) || entries.peek().group() != group_)
      return std::nullopt;
    if (++taken_ % 1024 == 0) runtime_.interrupt.check();
    ByteReader detail(entries.take().key.detail());
    const auto totals = join_->totals[side].find(detail.bigEndian());
    takenTotals_ = totals != join_->totals[side].end() ? &totals->second : nullptr;
    return detail.rest();
  }

  bool addEach(Value left, const TotalsRow* leftTotals, const Values& rights) {
    size_t index = 0;
    return std::all_of(rights.begin(), rights.end(), [&](Value right) {
      const auto totals = rightTotals_.find(index++);
      return add(left, right, totals != rightTotals_.end() ? totals->second : leftTotals);
    });
  }

  bool add(Value left, Value right, const TotalsRow* totals) {
    const std::array<Field, 2> sides = {{{"left", left}, {"right", right}}};
    const Value pair = Value::objectOf(batch_->arena().copyArray<Field>(sides));
    if (totals == nullptr) return addResult(*batch_, key_, pair);
    marked_ = totals;
    return addResult(*batch_, key_, pair, kTotalsMark) && batch_->flush();
  }

  const Runtime& runtime_;
  const std::shared_ptr<const SortedJoin> join_;
  const JoinRules& rules_;
  BatchBuilder* batch_ = nullptr;
  Arena arena_;
  std::string_view group_;
  Value key_;
  ValueList rights_;
  Arena leftArena_;
  /// By their index in `rights_`.
  std::map<size_t, const TotalsRow*> rightTotals_;
  const TotalsRow* takenTotals_ = nullptr;
  /// That of the pair which ends the batch.
  const TotalsRow* marked_ = nullptr;
  uint64_t taken_ = 0;
  uint64_t keys_ = 0;
};

}  // namespace

std::unique_ptr<Source> joinStage(const JoinRules& rules, const std::function<std::unique_ptr<Source>()>& openRight,
                                  Opening opening) {
  PlanRun& run = opening.run;
  auto shuffle = std::make_unique<Shuffle>(run.runtime, std::vector{Column(), Column()}, run.heldBytes());
  const std::shared_ptr<SortedJoin> join(new SortedJoin{
      rules,
      opening.number,
      {KeptFields(wantedOfSide(opening.wanted, Left)), KeptFields(wantedOfSide(opening.wanted, Right))}});
  const auto read = [&](JoinCheck::Side side, const std::unique_ptr<Source>& source) {
    scan(run, *source, [&](size_t workers) { return std::make_unique<SideWorker>(*join, side, *shuffle, workers); });
  };
  read(Left, std::exchange(opening.input, nullptr));
  read(Right, openRight());
  join->check.judge();
  return readRanges(run, std::move(shuffle), [join, &run] { return std::make_unique<Pairer>(run.runtime, join); });
}

}  // namespace mapfold
