#include "engine/lookup/table_join.hpp"

#include <array>
#include <map>
#include <mutex>
#include <random>

#include "base/mixing.hpp"
#include "base/same_bytes.hpp"
#include "engine/lookup/foreign_table.hpp"
#include "engine/stages/kept_fields.hpp"
#include "engine/stages/side_keys.hpp"
#include "value/key.hpp"

// The table has a record for each key of a document: the key's bytes and, for pairs, the document's kept fields.

namespace mapfold {
namespace {

/// What the workers of both sides share.
struct TableJoin {
  using Side = JoinCheck::Side;

  TableJoin(const Joining& planned, const Opening& opening)
      : join(planned),
        number(opening.number),
        wanted(opening.wanted.paths),
        held(join.table == Joining::Table::Left ? Side::Left : Side::Right),
        streamed(held == Side::Left ? Side::Right : Side::Left),
        kept(wantedOfSide(opening.wanted, held)) {}

  bool givesPairs() const { return join.gives == Joining::Gives::Pairs; }

  /// Eight bytes past the key must be readable.
  uint64_t hashOf(std::string_view key) const {
    // The last byte is mostly a zero, which leaves a number one word.
    uint64_t state = seed + key.size() + (uint64_t{static_cast<uint8_t>(key[0])} << 56) +
                     (uint64_t{static_cast<uint8_t>(key.back())} << 48);
    for (size_t at = 1; at + 1 < key.size(); at += 8) {
      const size_t rest = key.size() - 1 - at;
      state = mixedBits(state ^ (loadBytes<uint64_t>(key.data() + at) & UINT64_MAX >> (rest < 8 ? 64 - 8 * rest : 0)));
    }
    return (key.size() > 2 ? state : mixedBits(state)) | 1;
  }

  const Joining& join;
  const size_t number;
  const PathSet& wanted;
  const Side held;
  const Side streamed;
  const KeptFields kept;
  /// So that nobody can prepare keys that collide.
  const uint64_t seed = std::random_device()();
  /// All of the first document that is held, for suggestions.
  OwnedValue firstHeld;
  std::optional<ForeignTable> table;
  JoinCheck check;
  std::mutex mutex;
  /// Of the held side, by their records. A row with the same record makes the same pairs.
  std::map<std::string, TotalsRow> totals;
};

class KeyedStep : public Step {
 public:
  KeyedStep(TableJoin& shared, JoinCheck::Side side)
      : shared_(shared), keys_(shared.join, side, shared.check, shared.number) {}

  void obey(const Interrupt& interrupt) final { keys_.obey(*(interrupt_ = &interrupt)); }
  void beginChunk(uint64_t ticket) final { ticket_ = ticket; }
  void finish(JobFacts& facts) final { keys_.finish(facts); }

 protected:
  /// Ends the work on a batch whose documents are no longer wanted.
  struct Ended {};

  std::span<const uint64_t> hashKeys() {
    for (size_t i = 0; i < keys_.size(); ++i) hashes_[i] = shared_.hashOf(keys_[i]);
    return {hashes_.data(), keys_.size()};
  }

  TableJoin& shared_;
  SideKeys keys_;
  const Interrupt* interrupt_ = nullptr;
  uint64_t ticket_ = 0;
  std::array<uint64_t, Batch::kMostRows> hashes_{};
};

class FillingStep final : public KeyedStep {
 public:
  explicit FillingStep(TableJoin& shared) : KeyedStep(shared, shared.held) {}

  void sample(Value document, DocumentSink& /*next*/) override {
    keys_.sample(document, ticket_);
    if (ticket_ == 0 && !shared_.firstHeld.exists()) shared_.firstHeld = document;
  }

  bool take(const Batch& batch, DocumentSink& next) override {
    bool more = true;
    const auto record = [&](const Batch& some) {
      keys_.forEach(some, [&] { more = more && addRecords(some, next); });
      return more;
    };
    return shared_.givesPairs() ? shared_.kept.packThenUse(batch, documents_, 0, record) : record(batch);
  }

 private:
  bool addRecords(const Batch& batch, DocumentSink& next) {
    constexpr size_t kMostBytes = 256 << 10;
    const std::span<const uint64_t> hashes = hashKeys();
    for (size_t i = 0; i < hashes.size(); ++i) {
      if (!keys_.canMatch(i)) continue;
      const std::string_view key = keys_[i];
      const std::string_view document = documents_[keys_.rowOf(i)].view();
      if (batch.marks[keys_.rowOf(i)] >= kTotalsMark) {
        const std::lock_guard lock(shared_.mutex);
        shared_.totals.try_emplace(concat(key, document), batch.document(keys_.rowOf(i)).place());
      }
      records_.add(hashes.subspan(i, 1), [&](Buffer& out) {
        char* const to = out.room(key.size() + document.size());
        out.endAt(copyPadded(copyPadded(to, key), document));
      });
      if (records_.bytes() > kMostBytes && !records_.passOn(next)) return false;
    }
    return records_.passOn(next);
  }

  /// From one `Buffer` to another, past whose ends it may read and write. Returns the end.
  static char* copyPadded(char* to, std::string_view bytes) {
    constexpr size_t kStep = 32;
    for (size_t at = 0; at < bytes.size(); at += kStep) std::memcpy(to + at, bytes.data() + at, kStep);
    return to + bytes.size();
  }

  RowBytes documents_;
  ForeignTable::Records records_;
};

class ProbingStep final : public KeyedStep, private Locator {
 public:
  ProbingStep(TableJoin& shared, const Locator& locator)
      : KeyedStep(shared, shared.streamed), input_(locator), builder_(shared.wanted, *this) {
    const RowLayout& layout = builder_.layout();
    idSlot_ = layout.childNamed(0, "_id").value_or(0);
    valueSlot_ = layout.childNamed(0, "value").value_or(0);
    wantsWholePairs_ = layout.slots()[valueSlot_].whole;
    if (valueSlot_ == 0) return;
    sideSlots_ = {layout.childNamed(valueSlot_, "left").value_or(0),
                  layout.childNamed(valueSlot_, "right").value_or(0)};
  }

  void sample(Value document, DocumentSink& next) override {
    keys_.sample(document, ticket_);
    if (!shared_.givesPairs()) return next.sample(document);
    std::array<Field, 4> fields;
    next.sample(pairOf(nullptr, document, nullIfMissing(shared_.firstHeld), fields));
  }

  bool take(const Batch& batch, DocumentSink& next) override {
    if (!shared_.givesPairs()) return choose(batch, next);
    return builder_.readChunk(next, [&] { keys_.forEach(batch, [&] { addPairs(batch); }); });
  }

 private:
  Place locate(uint64_t mark) const override {
    return mark >= kTotalsMark && heldTotals_ != nullptr ? heldTotals_->place() : input_.locate(mark);
  }

  bool choose(const Batch& batch, DocumentSink& next) {
    std::array<bool, Batch::kMostRows> matched{};
    keys_.forEach(batch, [&] {
      shared_.table->findSingles(hashKeys(), singles_.data());
      for (size_t i = 0; i < keys_.size(); ++i) {
        builder_.arena().reset();
        forMatches(i, 1, [&](std::string_view /*document*/) { return !(matched[keys_.rowOf(i)] = true); });
      }
    });
    RowList kept;
    for (const Batch::Row row : batch.rows)
      kept.addIf(matched[row] == (shared_.join.gives == Joining::Gives::Matched), row);
    return kept.rows().empty() || next.take(batch.only(kept.rows()));
  }

  void addPairs(const Batch& batch) {
    constexpr size_t kMatchesAtOnce = 1024;
    shared_.table->findSingles(hashKeys(), singles_.data());
    for (size_t i = 0; i < keys_.size(); ++i) {
      bool matched = false;
      forMatches(i, kMatchesAtOnce, [&](std::string_view other) { return addPair(batch, i, other), matched = true; });
      if (!matched && keys_.own.keepsUnmatched) addPair(batch, i, {});
    }
  }

  /// Visits the kept documents of a key, while `visit` returns true. They may lie in the builder's arena.
  template <class Visit>
  [[gnu::always_inline]] void forMatches(size_t index, size_t atOnce, const Visit& visit) {
    if (!keys_.canMatch(index) || singles_[index] == ForeignTable::kNone) return;
    const std::string_view key = keys_[index];
    // No key is the start of another.
    const auto goesOn = [&](ForeignTable::Ref ref) {
      const std::string_view record = shared_.table->recordAt(ref, builder_.arena());
      return record.size() < key.size() || !sameBytes({record.data(), key.size()}, key) ||
             visit(record.substr(key.size()));
    };
    if (singles_[index] != ForeignTable::kUnknown) return void(goesOn(singles_[index]));
    for (ForeignTable::Ref from = 0; from != ForeignTable::kNone;) {
      if (from != 0) interrupt_->check();
      from = shared_.table->find({&hashes_[index], 1}, from, atOnce, refs_);
      if (!std::ranges::all_of(refs_, goesOn)) return;
    }
  }

  /// `other` is empty for no match.
  [[gnu::always_inline]] void addPair(const Batch& batch, size_t index, std::string_view other) {
    const size_t source = keys_.rowOf(index);
    const RowLayout& layout = builder_.layout();
    Arena& arena = builder_.arena();
    Field* const row = builder_.nextRow();
    if (wantsWholePairs_) {
      const Value held = other.empty() ? Value(nullptr) : shared_.kept.unpack(other, arena);
      layout.fill(row, 0, pairOf(keyAt(index), batch.slot(source, 0), held, arena.allocateArray<Field>(4)));
    } else {
      for (const size_t slot : {size_t{0}, valueSlot_})
        row[slot].value = partOfObject({row + layout.slots()[slot].first, layout.slots()[slot].count});
      if (idSlot_ != 0) layout.fill(row, idSlot_, keyAt(index));
      if (const size_t slot = sideSlots_[shared_.streamed]) layout.fill(row, slot, batch.slot(source, 0));
      if (const size_t slot = sideSlots_[shared_.held])
        other.empty() ? layout.fill(row, slot, nullptr) : shared_.kept.fill(layout, row, slot, other, arena);
    }
    const uint64_t mark = batch.marks[source];
    if (!(shared_.totals.empty() ? builder_.addRow(mark) : addMarkedRow(mark, concat(keys_[index], other))))
      throw Ended();  // which `readChunk` takes as the end
  }

  bool addMarkedRow(uint64_t mark, const std::string& record) {
    const auto totals = shared_.totals.find(record);
    if (totals == shared_.totals.end()) return builder_.addRow(mark);
    heldTotals_ = &totals->second;
    const bool more = builder_.addRow(mark | kTotalsMark) && builder_.flush();
    heldTotals_ = nullptr;
    return more;
  }

  Value keyAt(size_t index) {
    ByteReader bytes(builder_.arena().copy(keys_[index]));
    return readKey(bytes, builder_.arena());
  }

  /// It lies in four fields.
  Value pairOf(Value key, Value streamed, Value held, std::span<Field> fields) const {
    const bool holdsLeft = shared_.held == JoinCheck::Left;
    fields[0] = {"_id", key};
    fields[1] = {"value", Value::objectOf(fields.subspan(2))};
    fields[2] = {"left", holdsLeft ? held : streamed};
    fields[3] = {"right", holdsLeft ? streamed : held};
    return Value::objectOf(fields.first(2));
  }

  const Locator& input_;
  /// That of the pair which ends the batch.
  const TotalsRow* heldTotals_ = nullptr;
  BatchBuilder builder_;
  bool wantsWholePairs_;
  /// In the builder's layout. Zero for none.
  size_t idSlot_;
  size_t valueSlot_;
  std::array<size_t, 2> sideSlots_{};
  std::array<ForeignTable::Ref, Batch::kMostRows> singles_{};
  std::vector<ForeignTable::Ref> refs_;
};

}  // namespace

std::unique_ptr<Source> tableJoinStage(const Joining& join, const std::function<std::unique_ptr<Source>()>& openRight,
                                       Opening opening) {
  PlanRun& run = opening.run;
  const auto shared = std::make_shared<TableJoin>(join, opening);
  const auto open = [&](JoinCheck::Side side) {
    return side == JoinCheck::Left ? std::move(opening.input) : openRight();
  };
  const auto makeFiller = [&](const Locator&) { return std::make_unique<FillingStep>(*shared); };
  shared->table.emplace(run, throughSteps(run, open(shared->held), makeFiller), run.tableBytes());
  run.judgeWithPass([weak = std::weak_ptr(shared)] {
    if (const auto sides = weak.lock()) sides->check.judge();
  });
  return throughSteps(run, open(shared->streamed),
                      [shared](const Locator& locator) { return std::make_unique<ProbingStep>(*shared, locator); });
}

}  // namespace mapfold
