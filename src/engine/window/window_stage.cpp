#include "engine/window/window_stage.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "engine/exec/pass.hpp"
#include "engine/stages/reshaping.hpp"
#include "engine/window/first_rows.hpp"
#include "engine/window/window_rows.hpp"
#include "input/tables.hpp"

namespace mapfold {
namespace {

/// So many rows are copied from each piece to the next, at most.
constexpr size_t kLongestTail = 256;

/// Bytes that order as the numbers do, and few for a small one. `to` has room for a word.
inline char* writeOrdinal(char* to, uint64_t number) {
  const bool isSmall = number < 0x8000;
  storeBytes(to, __builtin_bswap64(isSmall ? number << 48 : number | uint64_t{1} << 63));
  return to + (isSmall ? 2 : 8);
}

class RowWriter final : public ScanWorker {
 public:
  RowWriter(WindowRun& shared, Shuffle& shuffle, size_t workers)
      : shared_(shared),
        windowing_(shared.windowing),
        keys_(shared.keys),
        per_(windowing_.per),
        inputs_(windowing_.inputs),
        writer_(shuffle, workers),
        first_(writer_, shared.needs, std::min(shuffle.runtime().bufferBytes(), kMostForFirstRows)),
        columns_(windowing_.setter ? windowing_.outputs.size() : 0) {}

  void beginChunk(uint64_t ticket) override {
    ticket_ = ticket;
    count_ = 0;
  }
  void finish(JobFacts& facts) override {
    first_.flush();
    writer_.finish();
    keys_.finish(facts);
    if (per_) per_->reportPaths(facts, windowing_.order.reporting);
    if (inputs_) inputs_->reportPaths(facts, windowing_.order.reporting);
  }

  void take(const Batch& batch) override {
    if (!windowing_.outputs.empty()) refuseTotals(batch);
    const auto computeKeys = [this](const Batch& some) { return per_ ? (per_->compute(some), true) : false; };
    const auto computeInputs = [this](const Batch& some) {
      arena_.reset();
      if (inputs_) inputs_->compute(some);
      for (size_t i = 0; i < columns_.size(); ++i) columns_[i] = windowing_.outputs[i].evaluate(some, arena_);
      partitionKeys_ =
          windowing_.partitionBy ? windowing_.partitionBy->evaluate(some, arena_) : ValueColumn{&kNoKey, 0};
      keys_.compute(some);
      keys_.forEach(some, [this](size_t row, auto /*order*/, bool isForCheck) { isForCheck_[row] = isForCheck; });
      return true;
    };
    const auto encode = [this](const Batch& some) { return encodeRows(some.only(encodeKeys(some))); };
    computeThenUse(batch, perLabel_, computeKeys, [&](const Batch& keyed, bool /*hasPer*/) {
      return computeThenUse(keyed, shared_.label, computeInputs, [&](const Batch& some, bool /*computed*/) {
        return computeThenUse(some, shared_.label, encode, [this](const Batch& /*all*/, Batch::Rows rows) {
          for (const size_t row : rows)
            isForCheck_[row] ? writer_.append(group(row), 0, detail(row)) : first_.add(row, group(row), detail(row));
          first_.settle();
          return true;
        });
      });
    });
  }

 private:
  /// Up to so much copying is lost where it turns out that few rows share a partition.
  static constexpr size_t kMostForFirstRows = 32 << 20;
  static inline const Value kNoKey = nullptr;

  template <class T>
  using ForRows = std::array<T, Batch::kMostRows>;

  std::string_view group(size_t row) {
    return {entries_[row].data(), shared_.inTurns ? rowStarts_[row] : partitionSizes_[row]};
  }
  std::string_view detail(size_t row) { return entries_[row].view().substr(group(row).size()); }

  /// Starts the entries, up to their positions. Returns the rows that are needed.
  Batch::Rows encodeKeys(const Batch& batch) {
    entries_.start(batch.rows);
    const bool hasPartitions = per_ || windowing_.partitionBy || !shared_.inTurns;
    entries_.addToEach(batch.rows, [&](Buffer& entry, size_t row) {
      if (windowing_.setter) expectDocument(batch.slot(row, 0));
      const std::span<const Value> parts = per_ ? (*per_)[row] : std::span(&partitionKeys_[row], hasPartitions ? 1 : 0);
      if (!per_ && hasPartitions && parts[0].isArray())
        throw Error(concat("partitionBy gives ", describe(parts[0]), ": $unwind it, or put it in an object"));
      for (const Value part : parts) appendKey(entry, part);
      partitionSizes_[row] = entry.size();
      const bool isPlainText =
          hasPartitions && parts[0].isString() && parts[0].binarySubtype() == 0 && entry.size() == parts[0].size() + 2;
      known_[row][0] = isPlainText ? parts[0] : Value();
      keys_.append(entry, keys_.valuesOf(row), batch.slot(row, 0));
      entry.endAt(writeOrdinal(writeOrdinal(entry.room(2 * sizeof(uint64_t)), ticket_), count_++));
      rowStarts_[row] = entry.size();
    });
    if (first_.takesAll()) return batch.rows;
    first_.locate(batch.rows, [this](size_t row) { return group(row); });
    const auto isNeeded = [this](size_t row) { return isForCheck_[row] || first_.wants(row, detail(row)); };
    return {needed_.begin(), std::ranges::copy_if(batch.rows, needed_.begin(), isNeeded).out};
  }

  Batch::Rows encodeRows(const Batch& batch) {
    const auto addColumn = [&](const auto& valueOf) {
      entries_.addToEach(batch.rows,
                         [&](Buffer& entry, size_t row) { packInline(entry, known_[row][1] = valueOf(row)); });
    };
    if (windowing_.readsOrder) {
      const size_t parts = windowing_.order.parts.size();
      const bool byFirst = parts == 1 || (windowing_.setter && parts != 0);
      addColumn([&](size_t row) {
        const std::span<const Value> order = keys_.valuesOf(row);
        return byFirst ? nullIfMissing(order[0]) : Value::fromBytes(Type::Binary, orderBytes(order));
      });
    }
    for (const ValueColumn& column : columns_) addColumn([&](size_t row) { return column[row]; });
    for (size_t i = 0; inputs_ && i < windowing_.outputs.size(); ++i)
      addColumn([&](size_t row) { return (*inputs_)[row][i]; });
    entries_.addToEach(batch.rows, [&](Buffer& entry, size_t row) {
      const uint64_t line = shared_.wantsPlaces ? lineOf(batch.document(row)) : 0;
      entry.appendVarint(2 * line + (batch.marks[row] >= kTotalsMark ? 1 : 0));
      if (line != 0) entry.appendVarint(file_);
    });
    shared_.kept.pack(batch, entries_, known_.data());
    entries_.addToEach(batch.rows, [&](Buffer& entry, size_t row) {
      const size_t rowSize = entry.size() - rowStarts_[row];
      WindowEntry::appendSize(entry, partitionSizes_[row]);
      WindowEntry::appendSize(entry, rowSize);
    });
    return batch.rows;
  }

  std::string_view orderBytes(std::span<const Value> order) {
    tie_.clear();
    for (const Value part : order) appendSortKey(tie_, part, false);
    return tie_.view();
  }

  /// Sets `file_`.
  uint64_t lineOf(const Document& document) {
    const Place place = document.place();
    if (place.line != 0 && (file_ == 0 || !fileName_.equals(place.file))) {
      const std::lock_guard lock(shared_.mutex);
      file_ = shared_.files.size();
      fileName_ = KnownText(shared_.files.emplace_back(place.file, place.collection).first);
    }
    return place.line;
  }

  WindowRun& shared_;
  const Windowing& windowing_;
  const std::string perLabel_ = option("Options::per");
  SortKeys::Worker keys_;
  std::optional<OptionValues> per_;
  std::optional<OptionValues> inputs_;
  ShuffleWriter writer_;
  FirstRows first_;
  std::vector<ValueColumn> columns_;
  ValueColumn partitionKeys_;
  ForRows<bool> isForCheck_{};
  ForRows<Batch::Row> needed_{};
  RowBytes entries_;
  ForRows<size_t> partitionSizes_{};
  ForRows<size_t> rowStarts_{};
  /// The partition's key, if that is text whose bytes it has unchanged; and the row's last value before its rest.
  ForRows<KnownValues> known_;
  uint64_t ticket_ = 0;
  uint64_t count_ = 0;
  uint64_t file_ = 0;
  KnownText fileName_{""};
  Buffer tie_;
  Arena arena_;
};

}  // namespace

WindowRun::WindowRun(const Windowing& planned, const Opening& opening)
    : windowing(planned),
      label(opening.label),
      wantsPlaces(opening.wanted.places),
      needs(planned.looksBack() ? planned.keeps : 0),
      inTurns(planned.keeps == 0 && !planned.setter && planned.looksBack().value_or(SIZE_MAX) <= kLongestTail),
      width(planned.outputs.size() + (planned.readsOrder ? 1 : 0)),
      keys(planned.order, 0),
      passed(planned.setter ? PathSet::all() : planned.passesOn(opening.wanted.paths)) {
  for (size_t i = 0; i < planned.outputs.size(); ++i) names.push_back(Windowing::nameOf(i));
  // Results stay whole, so that an error can name their key.
  if (!planned.wraps() || passed.isAll() || planned.order.ofResults) return;
  const RowLayout slots(layout = opening.wanted.paths);
  rowSlot = slots.childNamed(0, Windowing::kRow).value_or(0);
  for (const std::string& name : names) outputSlots.push_back(slots.childNamed(0, name).value_or(0));
}

std::optional<size_t> Windowing::looksBack() const {
  size_t most = 0;
  for (const WindowOutput& output : outputs) {
    if (!output.looksBack) return std::nullopt;
    most = std::max(most, *output.looksBack);
  }
  return most;
}

std::unique_ptr<Source> windowStage(const Windowing& windowing, Opening opening) {
  PlanRun& run = opening.run;
  const auto shared = std::make_shared<WindowRun>(windowing, opening);
  auto shuffle = std::make_unique<Shuffle>(run.runtime, std::vector{Column()}, run.heldBytes());
  scan(run, *std::exchange(opening.input, nullptr),
       [&](size_t workers) { return std::make_unique<RowWriter>(*shared, *shuffle, workers); });
  shared->keys.judge();
  return readRanges(run, std::move(shuffle),
                    (shared->inTurns ? readersInTurns : readersOfPartitions)(shared, run.runtime));
}

}  // namespace mapfold
