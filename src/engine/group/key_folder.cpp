#include "engine/group/key_folder.hpp"

#include <algorithm>

#include "engine/shuffle/record.hpp"
#include "value/failure.hpp"
#include "value/kept_value.hpp"
#include "value/packed.hpp"

namespace mapfold {
namespace {

bool combines(const ReducePlan::Leaf& leaf) { return leaf.list() != nullptr && leaf.list()->combine; }

size_t emitOf(const KeyFolder::Input& input, size_t row) { return input.emits != nullptr ? input.emits[row] : row; }

}  // namespace

KeyFolder::KeyFolder(Shuffle& shuffle, size_t workers, const ReducePlan& plan, Context& context, uint64_t firstPiece)
    : runtime_(shuffle.runtime()),
      plan_(plan),
      context_(context),
      firstPiece_(firstPiece),
      writer_(shuffle, workers),
      positions_(plan.leaves().size(), {firstPiece, 0}),
      segments_(runtime_, firstPiece, std::ranges::any_of(plan.leaves(), combines)),
      isOneList_(plan.leaves().size() == 1 && plan.leaves()[0].inSegments() && plan.leaves()[0].pivot == nullptr),
      hasOneState_(plan.onlyFolds() || isOneList_),
      waiting_(plan.columns()[ReducePlan::kFoldColumn].recordWidth * Batch::kMostRows) {
  for (const Leaf& leaf : plan.leaves()) {
    trials_.push_back(leaf.needsTrial ? std::make_unique<Trial>(*leaf.accumulator, leaf.label) : nullptr);
    if (leaf.needsTrial) ++openTrials_;
    if (leaf.needsTrial) recalls_ = false;
    try {
      const auto& combiner = combiners_.emplace_back(combines(leaf) ? leaf.list()->make() : nullptr);
      if (combiner != nullptr) combiner->begin(context_);
    } catch (...) {
      rethrowAt("", leaf.label);
    }
  }
}

void KeyFolder::beginPiece(uint64_t piece) {
  std::ranges::fill(positions_, Position{piece, 0});
  if (segments_.beginPiece(piece) && std::ranges::all_of(plan_.leaves(), &Leaf::inSegments)) {
    writer_.forgetKeys();
    memo_.clear();
  }
}

void KeyFolder::endChunk() {
  if (std::ranges::any_of(combiners_, [](const auto& combiner) { return combiner != nullptr; })) {
    writer_.revisitNew([this](Entry& entry) { return combine(entry); });
  }
}

void KeyFolder::finish() {
  for (size_t leaf = 0; leaf < combiners_.size(); ++leaf) {
    if (trials_[leaf] != nullptr) trials_[leaf]->finish();
    try {
      if (combiners_[leaf] != nullptr) combiners_[leaf]->end(context_);
    } catch (...) {
      rethrowAt("", plan_.leaves()[leaf].label);
    }
  }
  writer_.finish();
}

inline void KeyFolder::endLongKey(size_t start, bool plain, size_t emit) {
  groups_[emit] = writer_.endKey(start, writer_.keys().size() - start, plain);
  if (recalls_) unknown_[unknownCount_++] = static_cast<Batch::Row>(emit);
  if (!plain) allPlain_ = false;
}

void KeyFolder::addLongKey(Value key, size_t emit) {
  const size_t start = writer_.keys().size();
  const bool plain = appendKey(writer_.keys(), key);
  if (key.isArray() || key.type() == Type::Undefined) sawOddKey_ = true;
  if (!plain) spellings_[emit] = deepCopy(key, arena_);
  endLongKey(start, plain, emit);
}

[[gnu::always_inline]] inline void KeyFolder::encodeKeys(ValueColumn keys, size_t count) {
  if (recalls_) {
    for (size_t i = 0; i < count; ++i) encodeKey(keys[i], i, true);
  } else {
    for (size_t i = 0; i < count; ++i) encodeKey(keys[i], i, false);
  }
}

void KeyFolder::addKeys(std::span<const std::string_view> keys, uint64_t mark) {
  std::fill_n(&marks_[count_], keys.size(), mark);
  for (size_t i = 0; i < keys.size(); ++i) encodeKey(keys[i], count_ + i, false);
  count_ += keys.size();
}

void KeyFolder::addKeys(size_t count, std::span<const ValueColumn> parts, const ObjectKey* shape, const Batch& batch,
                        const Batch::Row* sources) {
  count_ = count;
  hasRecalled_ = true;
  const uint64_t* const marks = batch.marks;
  for (size_t row = 0; row < count; ++row) marks_[row] = marks[sources[row]];
  if (shape == nullptr) return encodeKeys(parts[0], count);
  for (size_t row = 0; row < count; ++row) {
    const size_t start = writer_.keys().size();
    const bool plain = shape->append(writer_.keys(), [&](size_t part) { return parts[part][row]; });
    if (!plain) {
      const std::span<Field> fields = arena_.allocateArray<Field>(parts.size());
      for (size_t i = 0; i < fields.size(); ++i)
        fields[i] = {shape->names()[i], parts[i][row].exists() ? parts[i][row] : nullptr};
      spellings_[row] = Value::objectOf(fields);
    }
    endLongKey(start, plain, row);
  }
}

void KeyFolder::locate(const Locator* locator) {
  locator_ = locator;
  if (!std::exchange(hasRecalled_, false) && recalls_) recallPlaced();
  hasEntry_.fill(plan_.hasFoldColumn() || isOneList_);
  if (isOneList_) return locateSegments();
  if (!plan_.hasFoldColumn()) return;
  if (recalls_) return locateUnknown();
  waits_ = writer_.takesRecords(std::span(groups_).first(count_));
  waitingLeaves_ = 0;
  if (!waits_) locateAll();
}

void KeyFolder::recallPlaced() {
  const char* const keys = writer_.keys().data();
  const size_t count = count_;
  for (size_t emit = 0; emit < count; ++emit) {
    if (!ShuffleWriter::isPlaced(groups_[emit])) continue;
    const char* const words = keys + emit * ShortKey::kBytes;
    states_[emit] = memo_.find({loadBytes<uint64_t>(words), loadBytes<uint64_t>(words + 8)});
    if (states_[emit] == nullptr) [[unlikely]]
      unknown_[unknownCount_++] = static_cast<Batch::Row>(emit);
  }
}

/// Also adds the values that were kept for records.
void KeyFolder::locateAll() {
  waits_ = false;
  writer_.locate(std::span(groups_).first(count_), ReducePlan::kFoldColumn, states_.data());
  for (size_t leaf = 0; leaf < waitingLeaves_; ++leaf)
    accumulate(leaf, {count_, {&waiting_[leaf * Batch::kMostRows]}}, states_.data());
}

/// Keeps a leaf's values for records, if they can be in one.
bool KeyFolder::wait(size_t leaf, const Input& input) {
  if (leaf != waitingLeaves_ || input.emits != nullptr || input.count != count_) return false;
  // What a count has seen of its field must be known before any key is finished.
  const bool countsField = plan_.leaves()[leaf].countsField;
  const ValueColumn values = input.values;
  Value* const kept = &waiting_[leaf * Batch::kMostRows];
  for (size_t row = 0; row < input.count; ++row) {
    if (countsField ? !isNoSuchField(values[row]) : !record::takes(values[row])) return false;
    kept[row] = values[row];
  }
  ++waitingLeaves_;
  return true;
}

void KeyFolder::locateUnknown() {
  if (unknownCount_ == 0) return;
  Rows<Key> keys;
  Rows<void*> states;
  for (size_t i = 0; i < unknownCount_; ++i) keys[i] = groups_[unknown_[i]];
  writer_.locate(std::span(keys).first(unknownCount_), ReducePlan::kFoldColumn, states.data());
  for (size_t i = 0; i < unknownCount_; ++i) {
    states_[unknown_[i]] = states[i];
    if (ShuffleWriter::isPlaced(keys[i])) memo_.keep(writer_.keys().data() + keys[i].start, states[i]);
  }
}

void KeyFolder::showTrial(size_t leaf, const Input& input) {
  Trial& trial = *trials_[leaf];
  for (size_t row = 0; row < input.count; ++row) {
    const size_t emit = emitOf(input, row);
    const std::string_view key(writer_.keys().data() + groups_[emit].start, groups_[emit].header.keySize);
    packed_.clear();
    packed_.append(key);
    if (plan_.leaves()[leaf].pivot != nullptr) appendKey(packed_, input.names[row]);
    const auto decode = [&] {
      ByteReader bytes(key);
      return readKey(bytes, arena_);
    };
    trial.see(packed_.view(), decode, input.values[row], {{}, locator_, marks_[emit]});
  }
  trial.endBatch();
  if (trial.isOpen()) return;
  trials_[leaf].reset();
  --openTrials_;
}

void KeyFolder::feed(size_t leaf, const Input& input) {
  if (waits_ && wait(leaf, input)) return;
  if (waits_) locateAll();
  if (trials_[leaf] != nullptr) showTrial(leaf, input);
  if (isOneList_) return feedSegments(plan_.leaves()[leaf], input);
  if (plan_.leaves()[leaf].column != ReducePlan::kFoldColumn) return feedColumn(leaf, input);
  if (input.emits == nullptr) return accumulate(leaf, input, states_.data());
  Rows<void*> states;
  for (size_t row = 0; row < input.count; ++row) states[row] = states_[input.emits[row]];
  accumulate(leaf, input, states.data());
}

void KeyFolder::accumulate(size_t leaf, const Input& input, void* const* states) {
  const Leaf& plan = plan_.leaves()[leaf];
  Rows<uint64_t> marks;
  for (size_t row = 0; input.emits != nullptr && row < input.count; ++row) marks[row] = marks_[input.emits[row]];
  size_t failed = 0;
  const KeptValue::Home home(writer_.arena());
  try {
    writer_.grew(plan.accumulator->add({input.count, states, plan.offset, input.values, positions_[leaf], locator_,
                                        input.emits != nullptr ? marks.data() : marks_.data()},
                                       failed));
  } catch (...) {
    fail(emitOf(input, failed), plan.label);
  }
  positions_[leaf].emit += input.count;
}

/// Copies an emit's group, adds the column, and returns where the new key starts.
inline size_t KeyFolder::startEntry(size_t emit, size_t column) {
  Buffer& keys = writer_.keys();
  const Key& group = groups_[emit];
  const size_t start = keys.size();
  const size_t size = group.header.keySize;
  char* const to = keys.room(size + EntryKey::kColumnBytes);
  const char* const from = keys.data() + group.start;
  for (size_t at = 0; at < size; at += 8) storeBytes(to + at, loadBytes<uint64_t>(from + at));
  storeBytes(to + size, EntryKey::encodedColumn(column));
  keys.endAt(to + size + EntryKey::kColumnBytes);
  hasEntry_[emit] = true;
  return start;
}

void KeyFolder::locateSegments() {
  const Batch::Rows emits = recalls_ ? Batch::Rows(unknown_).first(unknownCount_) : Batch::firstRows(count_);
  if (emits.empty()) return;
  const size_t column = plan_.leaves()[0].column;
  Rows<Key> keys;
  for (size_t i = 0; i < emits.size(); ++i) {
    const size_t start = startEntry(emits[i], column);
    segments_.appendDetail(writer_.keys());
    keys[i] = writer_.endKey(start, groups_[emits[i]].header.keySize, groups_[emits[i]].header.marked);
  }
  Rows<void*> states;
  writer_.locate(std::span(keys).first(emits.size()), column, states.data());
  for (size_t i = 0; i < emits.size(); ++i) {
    const Key& group = groups_[emits[i]];
    states_[emits[i]] = states[i];
    if (recalls_ && ShuffleWriter::isPlaced(group)) memo_.keep(writer_.keys().data() + group.start, states[i]);
  }
}

void KeyFolder::feedSegments(const Leaf& leaf, const Input& input) {
  const std::function<bool(Value)>& accept = leaf.list()->accept;
  const bool inOrder = leaf.order() == ValueOrder::Input;
  if (!recalls_ || unknownCount_ > count_ / 4) {
    // With many keys, these are not in the cache.
    for (size_t emit = 0; emit < count_; ++emit)
      __builtin_prefetch(static_cast<char*>(states_[emit]) + sizeof(Segment) - 1, 1);
    for (size_t emit = 0; emit < count_; ++emit)
      __builtin_prefetch(static_cast<Segment*>(states_[emit])->packed().end(), 1);
  }
  size_t growth = 0;
  size_t row = 0;
  try {
    for (; row < input.count; ++row) {
      const Value value = input.values[row];
      if (!accept || accept(value))
        growth += segments_.add(*static_cast<Segment*>(states_[emitOf(input, row)]), value, inOrder);
    }
  } catch (...) {
    fail(emitOf(input, row), leaf.label);
  }
  writer_.grew(static_cast<ptrdiff_t>(growth));
}

void KeyFolder::feedColumn(size_t leaf, const Input& input) {
  const Leaf& plan = plan_.leaves()[leaf];
  const auto* accept = plan.list() != nullptr && plan.list()->accept ? &plan.list()->accept : nullptr;
  const bool inSegments = plan.inSegments();
  Buffer& keys = writer_.keys();
  const size_t used = keys.size();
  Rows<Key> entries;
  Rows<Batch::Row> rows;
  Rows<bool> dropped;  // such an entry only keeps a pivot's name
  size_t count = 0;
  for (size_t row = 0; row < input.count; ++row) {
    const size_t emit = emitOf(input, row);
    const Value value = input.values[row];
    try {
      const bool accepted = accept == nullptr || (*accept)(value);
      if (!accepted && plan.pivot == nullptr) continue;
      const size_t start = startEntry(emit, plan.column);
      if (plan.pivot != nullptr) appendKey(keys, input.names[row]);
      if (accepted && inSegments) segments_.appendDetail(keys);
      if (accepted && !inSegments && plan.accumulator == nullptr && !appendKey(keys, value) && !plan.onlyCounts)
        pack(keys, value);
      dropped[count] = !accepted;
      rows[count] = static_cast<Batch::Row>(row);
      entries[count++] = writer_.endKey(start, groups_[emit].header.keySize, groups_[emit].header.marked);
    } catch (...) {
      return fail(emit, plan.label);
    }
  }
  Rows<void*> states;
  writer_.locate(std::span(entries).first(count), plan.column, states.data());
  keys.truncate(used);

  if (plan.accumulator != nullptr) return accumulate(leaf, input, states.data());
  if (plan.order() == ValueOrder::Distinct) return;
  const bool inOrder = plan.order() == ValueOrder::Input;
  for (size_t i = 0; i < count; ++i) {
    if (dropped[i]) continue;
    if (!inSegments) {
      ++static_cast<Tally*>(states[i])->count;
      continue;
    }
    writer_.grew(
        static_cast<ptrdiff_t>(segments_.add(*static_cast<Segment*>(states[i]), input.values[rows[i]], inOrder)));
  }
}

void KeyFolder::fail(size_t emit, const std::string& label) {
  if (failure_ != nullptr && failedEmit_ <= emit) return;
  try {
    const Place place = locator_ != nullptr ? locator_->locate(marks_[emit]) : Place();
    rethrowAt(place.line != 0 ? place.toString() : "", label);
  } catch (...) {
    failure_ = std::current_exception();
    failedEmit_ = emit;
  }
}

void KeyFolder::addKeyEntries() {
  Rows<Key> entries;
  size_t count = 0;
  for (const size_t emit : recalls_ ? Batch::Rows(unknown_).first(unknownCount_) : Batch::firstRows(count_)) {
    const Key& group = groups_[emit];
    if (group.header.marked && hasEntry_[emit]) continue;
    const size_t start = startEntry(emit, ReducePlan::kKeyColumn);
    if (!group.header.marked) pack(writer_.keys(), spellings_[emit]);
    entries[count++] = writer_.endKey(start, group.header.keySize, group.header.marked);
  }
  writer_.locate(std::span(entries).first(count), ReducePlan::kKeyColumn, states_.data());
}

void KeyFolder::settle() {
  if (waits_ && waitingLeaves_ != plan_.leaves().size()) locateAll();
  if (std::exchange(waits_, false)) writer_.addRecords(std::span(groups_).first(count_), waiting_.data());
  if (failure_ == nullptr && (!allPlain_ || !(plan_.hasFoldColumn() || isOneList_))) addKeyEntries();
  memo_.endBatch(std::exchange(count_, 0), std::exchange(unknownCount_, 0));
  recalls_ = hasOneState_ && openTrials_ == 0 && memo_.isActive();
  allPlain_ = true;
  arena_.reset();
  if (failure_ != nullptr) std::rethrow_exception(failure_);
  runtime_.interrupt.check();
  const uint64_t epoch = writer_.epoch();
  writer_.settle();
  if (writer_.epoch() == epoch) return;
  memo_.clear();
  segments_.beginEpoch(writer_.epoch());
}

ptrdiff_t KeyFolder::combine(Entry& entry) {
  const EntryKey entryKey = entry.key();
  const auto leaf = std::ranges::find(plan_.leaves(), entryKey.column(), &Leaf::column);
  ListReducer* combiner = leaf != plan_.leaves().end() ? combiners_[leaf - plan_.leaves().begin()].get() : nullptr;
  if (combiner == nullptr) return 0;
  Segment& segment = *static_cast<Segment*>(entry.state());
  arena_.reset();
  combined_.clear();
  for (ByteReader packed(segment.packed()); !packed.atEnd();) combined_.push_back(unpack(packed, arena_));
  if (combined_.size() < 2) return 0;

  ByteReader group(entryKey.group());
  const Value key = readKey(group, arena_);
  packed_.clear();
  try {
    pack(packed_, view(combiner->call(key, Values(combined_), context_)));
  } catch (...) {
    rethrowAt(placeOfKey(key), leaf->label);
  }
  const auto before = static_cast<ptrdiff_t>(segment.heapBytes());
  segment.clear();
  segment.addPacked(packed_.view());
  return static_cast<ptrdiff_t>(segment.heapBytes()) - before;
}

}  // namespace mapfold
