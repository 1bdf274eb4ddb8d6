#include "engine/window/window_stage.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "engine/exec/pass.hpp"
#include "engine/stages/reshaping.hpp"
#include "engine/window/first_rows.hpp"
#include "engine/window/window_rows.hpp"

namespace mapfold {
namespace {

/// So many rows are copied from each piece to the next, at most.
constexpr size_t kLongestTail = 256;

/// Bytes that order as the numbers do, and few for a small one.
inline void appendInOrder(Buffer& out, uint64_t number) {
  const bool isSmall = number < 0x8000;
  storeBytes(out.room(8), __builtin_bswap64(isSmall ? number << 48 : number | uint64_t{1} << 63));
  out.grow(isSmall ? 2 : 8);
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
    const auto computeKeys = [this](const Batch& some) { return per_ ? (per_->compute(some), true) : false; };
    const auto computeInputs = [this](const Batch& some) {
      arena_.reset();
      if (inputs_) inputs_->compute(some);
      for (size_t i = 0; i < columns_.size(); ++i) columns_[i] = windowing_.outputs[i].evaluate(some, arena_);
      return windowing_.partitionBy ? windowing_.partitionBy->evaluate(some, arena_) : ValueColumn{&kNoKey, 0};
    };
    computeThenUse(batch, perLabel_, computeKeys, [&](const Batch& keyed, bool /*hasPer*/) {
      return computeThenUse(keyed, shared_.label, computeInputs, [this](const Batch& some, ValueColumn keys) {
        keys_.forEach(some, [&](size_t row, std::span<const Value> order, bool isForCheck) {
          placed(some, row, shared_.label, [&] { add(some.document(row), row, keys[row], order, isForCheck); });
        });
        return true;
      });
    });
  }

 private:
  /// Past it, a look-up misses the cache, and costs as much as the shuffle does.
  static constexpr size_t kMostForFirstRows = 8 << 20;
  static inline const Value kNoKey = nullptr;

  void add(const Document& document, size_t row, Value key, std::span<const Value> order, bool isForCheck) {
    if (key.isArray()) throw Error(concat("partitionBy gives ", describe(key), ": $unwind it, or put it in an object"));
    entry_.clear();
    if (per_) key = (*per_)[row][0];
    if (per_ || windowing_.partitionBy || !shared_.inTurns) appendKey(entry_, key);
    const bool isPlainText = key.isString() && key.binarySubtype() == 0;
    for (const Value part : per_ ? (*per_)[row].subspan(1) : std::span<const Value>()) appendKey(entry_, part);
    const size_t partitionSize = entry_.size();
    keys_.append(entry_, order, document);
    appendInOrder(entry_, ticket_);
    appendInOrder(entry_, count_++);
    const size_t rowStart = entry_.size();
    const size_t groupSize = shared_.inTurns ? rowStart : partitionSize;
    const auto group = [&] { return std::string_view(entry_.data(), groupSize); };
    const auto detail = [&] { return std::string_view(entry_.data() + groupSize, entry_.size() - groupSize); };
    if (!isForCheck && !first_.wants(group(), detail())) return;
    if (windowing_.readsOrder) {
      const bool byFirst = order.size() == 1 || (windowing_.setter && !order.empty());
      pack(entry_, byFirst ? nullIfMissing(order[0]) : Value::fromBytes(Type::Binary, orderBytes(order)));
    }
    for (const ValueColumn& column : columns_) pack(entry_, column[row]);
    for (const Value input : inputs_ ? (*inputs_)[row] : std::span<const Value>()) append(input);
    appendRest(document, isPlainText && partitionSize == key.size() + 2 ? key.bytes() : std::string_view());
    const size_t rowSize = entry_.size() - rowStart;
    WindowEntry::appendSize(entry_, partitionSize);
    WindowEntry::appendSize(entry_, rowSize);
    isForCheck ? writer_.append(group(), 0, detail()) : first_.add(group(), detail());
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

  /// `keyText` is the partition's key, if that is text whose bytes it has unchanged.
  void appendRest(const Document& document, std::string_view keyText) {
    const uint64_t line = shared_.wantsPlaces ? lineOf(document) : 0;
    const bool hasOnlyValues = !shared_.isWhole && document.isObject();
    entry_.appendVarint((line != 0 ? file_ * WindowRun::kFileStep : 0) +
                        (hasOnlyValues ? uint64_t{WindowRun::kHasOnlyValues} : 0) +
                        (document.mark() >= kTotalsMark ? uint64_t{WindowRun::kIsTotals} : 0));
    entry_.appendVarint(line);
    if (!hasOnlyValues)
      return pack(entry_, windowing_.setter ? editable(document, arena_) : completed(document, arena_));
    for (const PathStep& field : shared_.fields) {
      const Value value = field.fieldOf(document);
      const bool isKey = value.isString() && value.binarySubtype() == 0 && value.bytes().data() == keyText.data() &&
                         value.size() == keyText.size() && !keyText.empty();
      append(isKey              ? WindowRun::sameAsKey()
             : value.isObject() ? completed(value, arena_)
             : value.exists()   ? value
                                : Value());
    }
  }

  [[gnu::always_inline]] void append(Value value) {
    if (value.type() == Type::Double || !isScalar(value.type())) return pack(entry_, value);
    entry_.endAt(packScalar(entry_.room(kPackedScalarBytes), value));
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
  uint64_t ticket_ = 0;
  uint64_t count_ = 0;
  uint64_t file_ = 0;
  KnownText fileName_{""};
  Buffer entry_;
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
      keys(planned.order, 0) {
  const PathSet passed = planned.passesOn(opening.wanted.paths);
  isWhole = planned.setter || passed.isAll();
  for (const PathSet::Branch& branch : passed.branches()) fields.emplace_back(branch.name);
  for (size_t i = 0; i < planned.outputs.size(); ++i) names.push_back(Windowing::nameOf(i));
  // Results stay whole, so that an error can name their key.
  if (!planned.wraps() || isWhole || planned.order.ofResults) return;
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
