#include "engine/group/key_reducer.hpp"

#include <algorithm>
#include <array>

#include "engine/group/result_emitter.hpp"
#include "engine/group/same_result.hpp"
#include "engine/group/states.hpp"
#include "value/cells.hpp"
#include "value/failure.hpp"
#include "value/key.hpp"
#include "value/packed.hpp"

namespace mapfold {

constexpr size_t kNamesPerDrop = 4096;

KeyReducer::KeyReducer(const Runtime& runtime, const Functors& functors, const ReducePlan& plan, bool forResuming)
    : CountingContext(functors.scope),
      runtime_(runtime),
      plan_(plan),
      forResuming_(forResuming),
      emits_(plan.emits()),
      isBare_(plan.leaves().size() == 1 && plan.leaves()[0].path.empty() && plan.leaves()[0].pivot == nullptr),
      reduceSingleValues_(functors.reduceSingleValues),
      finalizeLabel_(concat("finalize", functors.finalize.text.empty() ? "" : " ", functors.finalize.text)),
      byColumn_(plan.columns().size()) {
  leaves_.reserve(plan.leaves().size());
  for (const ReducePlan::Leaf& each : plan.leaves()) {
    Leaf& leaf = leaves_.emplace_back(Leaf{&each});
    if (each.column == ReducePlan::kFoldColumn) continue;
    byColumn_[each.column] = &leaf;
    if (each.onlyCounts) byColumn_[each.column + 1] = &leaf;
    const size_t budget = runtime.bufferBytes() / (plan.columns().size() - 2);
    if (each.pivot != nullptr) leaf.byName = std::make_unique<ValueList>(runtime, budget);
    if (each.accumulator != nullptr || each.onlyCounts) continue;
    leaf.values = std::make_unique<ValueList>(runtime, budget);
    try {
      leaf.reducer = each.list()->make();
      leaf.reducer->begin(*this);
    } catch (...) {
      rethrowAt("", each.label);
    }
  }
  try {
    if (const auto& make = partsOf(functors.finalize).make) finalizer_ = make();
    if (finalizer_ != nullptr) finalizer_->begin(*this);
  } catch (...) {
    rethrowAt("", finalizeLabel_);
  }
  // Functions with state could tell that reduce runs ahead of finalize.
  if (isBare_ && !forResuming && !(functors.serial() && finalizer_ != nullptr)) startBatching();
}

void KeyReducer::startBatching() {
  const Leaf& leaf = leaves_[0];
  auto* const reduce = dynamic_cast<BatchFunction*>(leaf.reducer.get());
  if (reduce == nullptr) return;
  reduceStep_.emplace(*reduce, leaf.plan->label, skipsSingles(leaf));
  if (auto* const finalize = dynamic_cast<BatchFunction*>(finalizer_.get()))
    finalizeStep_.emplace(*finalize, finalizeLabel_, false);
}

void KeyReducer::finish() {
  const auto end = [this](auto& functor, const std::string& label) {
    try {
      if (functor != nullptr) functor->end(*this);
    } catch (...) {
      rethrowAt("", label);
    }
  };
  for (Leaf& leaf : leaves_) end(leaf.reducer, leaf.plan->label);
  end(finalizer_, finalizeLabel_);
}

bool KeyReducer::reduceSome(MergedEntries& entries, const Take& take) {
  if (reduceStep_ || facts.keys % 64 == 0) runtime_.interrupt.check();
  forgetGroups();
  if (reduceStep_) return reduceBatch(entries, take);
  void* const state = gatherGroup(entries);
  return emits_ ? emitResults(take) : take(key_, finishGroup(state));
}

/// The key that fills the batch, which may be a large one, is reduced by itself.
bool KeyReducer::reduceBatch(MergedEntries& entries, const Take& take) {
  const size_t mostBytes = std::min<size_t>(runtime_.bufferBytes() / 8, 64 << 10);
  ValueList& list = *leaves_[0].values;
  calls_.clear();
  size_t bytes = 0;
  bool isFull = false;
  while (!isFull && calls_.size() < Batch::kMostRows && !entries.atEnd()) {
    list.startAnew();
    bytes += entries.peek().groupSize;
    gatherGroup(entries);
    const Value values = gathered(leaves_[0]).asArray();
    bytes += values.size() * sizeof(Value);
    isFull = bytes + list.arena().usedBytes() > mostBytes;
    if (!isFull) calls_.push_back({key_, Value::arrayOf(arena_.copyArray(values.elements()))});
  }
  const BatchStep::Next takeEach = [&](std::span<const BatchFunction::Call> results) {
    return std::ranges::all_of(results, [&](const auto& each) {
      ++facts.keys;
      return finalizeStep_ ? take(each.key, each.input) : take(each.key, view(finalized(each.key, each.input)));
    });
  };
  const auto finalizeEach = [&](auto reduced) {
    return finalizeStep_ ? finalizeStep_->run(reduced, takeEach) : takeEach(reduced);
  };
  return reduceStep_->run(calls_, finalizeEach) && (!isFull || take(key_, finishGroup(nullptr)));
}

void KeyReducer::forgetGroups() {
  arena_.reset();
  spilled_ = false;
  for (Leaf& leaf : leaves_) {
    if (leaf.values != nullptr) leaf.values->clear();
    if (leaf.byName != nullptr) leaf.byName->clear();
  }
}

/// Sets `key_`, and gives the state of the fold column.
void* KeyReducer::gatherGroup(MergedEntries& entries) {
  lastDistinctLeaf_ = nullptr;
  const std::string_view group = entries.peekLasts() ? entries.peek().group() : arena_.copy(entries.peek().group());
  ByteReader groupBytes(group);
  key_ = readKey(groupBytes, arena_);
  void* state = nullptr;
  // Of equal keys such as 1 and 1.0, the plain one stands for all; failing that, the first in byte order.
  bool plain = false;
  std::string_view asEmitted;
  do {
    const MergedEntries::Taken entry = entries.take();
    plain = plain || entry.marked;
    if (const size_t column = entry.key.column(); column == ReducePlan::kFoldColumn) {
      state = entry.state;
    } else if (column != ReducePlan::kKeyColumn) {
      Leaf& leaf = *byColumn_[column];
      leaf.plan->pivot != nullptr ? gatherByName(leaf, entry) : gather(leaf, entry.key.detail(), entry.state);
    } else if (asEmitted.empty()) {
      asEmitted = arena_.copy(entry.key.detail());
    }
    // A group starts with its shortest key, which only column 0 has.
  } while (!entries.atEnd() && entries.peek().groupSize != entries.peek().bytes.size() &&
           entries.peek().group() == group);
  if (ByteReader spelling(asEmitted); !plain && !asEmitted.empty()) key_ = unpack(spelling, arena_);
  return state;
}

Value KeyReducer::reduceFolded(Value key, void* state) {
  key_ = key;
  arena_.reset();
  return finishGroup(state);
}

Value KeyReducer::finishGroup(void* state) {
  ++facts.keys;
  for (Leaf& leaf : leaves_) {
    if (leaf.plan->pivot == nullptr) leaf.result = reduceLeaf(leaf, state);
    if (!leaf.name.empty()) endName(leaf, nullptr);
  }
  Leaf* next = leaves_.data();
  result_ = finalized(key_, isBare_ ? view(next->result) : assemble(plan_.reduce(), next, arena_));
  return result_;
}

/// Runs a reducer that emits, and finalizes each pair.
bool KeyReducer::emitResults(const Take& take) {
  ++facts.keys;
  Leaf& leaf = leaves_[0];
  bool more = true;
  ResultEmitter emitter(*this, runtime_.interrupt,
                        [&](Value key, Value value) { return more = take(key, view(finalized(key, value))); });
  const Values values = gathered(leaf);
  spilled_ = !values.fitsInMemory();
  try {
    leaf.reducer->emitAll(key_, values, emitter);
  } catch (...) {
    emitter.rethrowFailure();
    rethrowAt(placeOfKey(key_), leaf.plan->label);
  }
  emitter.rethrowFailure();
  return more;
}

void KeyReducer::gather(Leaf& leaf, std::string_view detail, void* state) {
  if (leaf.plan->onlyCounts) return void(leaf.count += state != nullptr ? static_cast<Tally*>(state)->count : 1);
  ValueList& list = *leaf.values;
  if (detail.empty()) return;
  if (leaf.plan->inSegments()) return leaf.segments.add(detail, *static_cast<Segment*>(state), list);
  ByteReader bytes(list.arena().copy(detail));
  Value value = readKey(bytes, list.arena());
  const bool distinct = leaf.plan->order() == ValueOrder::Distinct;
  if (distinct) {
    const std::string_view identity = detail.substr(0, detail.size() - bytes.rest().size());
    if (std::exchange(lastDistinctLeaf_, &leaf) == &leaf && identity == lastDistinct_.view()) return;
    lastDistinct_.clear();
    lastDistinct_.append(identity);
  }
  if (!bytes.atEnd()) value = unpack(bytes, list.arena());
  for (uint64_t n = distinct ? 1 : static_cast<Tally*>(state)->count; n > 0; --n) list.add(value);
}

Values KeyReducer::gathered(Leaf& leaf) {
  leaf.segments.finish(*leaf.values);
  return leaf.values->values();
}

void KeyReducer::gatherByName(Leaf& leaf, const MergedEntries::Taken& entry) {
  const std::string_view detail = entry.key.detail();
  if (!leaf.name.empty() && !detail.starts_with(leaf.name)) endName(leaf, nullptr);
  if (leaf.name.empty()) {
    ByteReader bytes(detail);
    readKey(bytes, leaf.byName->arena());
    leaf.name = leaf.byName->arena().copy(detail.substr(0, detail.size() - bytes.rest().size()));
  }
  if (leaf.reducer == nullptr) return endName(leaf, entry.state);
  gather(leaf, detail.substr(leaf.name.size()), entry.state);
}

void KeyReducer::endName(Leaf& leaf, void* state) {
  leaf.byName->add(leaf.name);
  leaf.byName->add(deepCopy(view(reduceLeaf(leaf, state)), leaf.byName->arena()));
  leaf.name = {};
  lastDistinctLeaf_ = nullptr;
  if (leaf.values != nullptr) leaf.values->clear();
}

inline OwnedValue KeyReducer::reduceLeaf(Leaf& leaf, void* state) {
  if (leaf.plan->onlyCounts) return std::exchange(leaf.count, 0);
  if (leaf.reducer == nullptr) return finishLeaf(*leaf.plan, state, key_);
  try {
    const Values values = gathered(leaf);
    spilled_ = spilled_ || !values.fitsInMemory();
    if (values.size() == 1 && skipsSingles(leaf)) return OwnedValue::borrowing(values[0]);
    OwnedValue result = leaf.reducer->call(key_, values, *this);
    if (forResuming_) checkIdempotent(leaf, key_, result);
    return result;
  } catch (...) {
    rethrowAt(placeOfKey(key_), leaf.plan->label);
  }
}

/// For a leaf under a pivot, once all its names have ended.
Value KeyReducer::reduceNothing(Leaf& leaf, Arena& arena) {
  std::optional<States> state;
  if (leaf.reducer == nullptr) state.emplace(*leaf.plan->accumulator);
  return deepCopy(view(reduceLeaf(leaf, state ? (*state)[0] : nullptr)), arena);
}

void KeyReducer::checkIdempotent(Leaf& leaf, Value key, Value result) {
  if (leaf.plan->list()->resume) return;
  OwnedValue again;
  try {
    again = leaf.reducer->call(key, Values({&result, 1}), *this);
  } catch (const Error& error) {
    // A reducer that is never given one value need not cope with it. One that counts its values does not throw.
    if (!reduceSingleValues_ && error.kind() != Error::Kind::Cancelled) return;
    throw;
  }
  if (saysTheSame(result, again)) return;
  throw Error(concat("out: reduce has to feed it its own results, but for the result ", shortened(result.toString()),
                     " alone it gives ", shortened(again.toString()),
                     ". It must return what it takes: add up counts, and do not count values"));
}

Value KeyReducer::assemble(const Reduce& reduce, Leaf*& next, Arena& arena, bool underPivot) {
  const Reduce::State& parts = partsOf(reduce);
  if (parts.pivot != nullptr && !underPivot) return assemblePivot(reduce, next);
  if (parts.members.empty()) return (next++)->result;
  const std::span<Field> fields = arena.allocateArray<Field>(parts.members.size());
  for (size_t i = 0; i < fields.size(); ++i)
    fields[i] = {parts.members[i].name, assemble(parts.members[i].reduce, next, arena, underPivot)};
  if (parts.calculation == nullptr) return Value::objectOf(fields);
  try {
    return calculations_.apply(*parts.calculation, Value::objectOf(fields), arena);
  } catch (...) {
    rethrowAt(placeOfKey(key_), "reduce");
  }
}

Value KeyReducer::assemblePivot(const Reduce& reduce, Leaf*& next) {
  const std::span<Leaf> leaves(next, std::find_if(next, leaves_.data() + leaves_.size(), [&](const Leaf& leaf) {
                                 return leaf.plan->pivot != partsOf(reduce).pivot.get();
                               }));
  std::vector<std::span<const Value>> rests;
  size_t most = 0;
  for (const Leaf& leaf : leaves) most += rests.emplace_back(leaf.byName->values().asArray().elements()).size() / 2;
  Arena& arena = leaves[0].byName->arena();
  const std::span<Field> fields = arena.allocateArray<Field>(most);
  size_t count = 0;
  std::span<const Field> ofText;
  // The names are merged, since a leaf that steps through an empty array lacks one that the others have.
  for (;; ++count) {
    if (count % kNamesPerDrop == kNamesPerDrop - 1) dropPages();
    std::string_view least;
    for (const auto rest : rests) {
      if (!rest.empty() && (least.empty() || rest[0].bytes() < least)) least = rest[0].bytes();
    }
    if (least.empty()) break;
    for (size_t i = 0; i < leaves.size(); ++i) {
      const bool has = !rests[i].empty() && rests[i][0].bytes() == least;
      leaves[i].result = OwnedValue::borrowing(has ? nullIfMissing(rests[i][1]) : reduceNothing(leaves[i], arena));
      rests[i] = rests[i].subspan(has ? 2 : 0);
    }
    ByteReader bytes(least);
    const Value name = readKey(bytes, arena);
    Leaf* first = leaves.data();
    fields[count] = {arena.copy(name.isNull() ? "null" : cellText(name)), assemble(reduce, first, arena, true)};
    if (name.isString()) ofText = fields.subspan(count - ofText.size(), ofText.size() + 1);
  }
  checkNames(fields.first(count), ofText);
  for (const Leaf& leaf : leaves) spilled_ = spilled_ || !leaf.byName->values().fitsInMemory();
  next += leaves.size();
  return Value::objectOf(fields.first(count));
}

/// `ofText` are those that were text from the start, which lie side by side in order.
void KeyReducer::checkNames(std::span<const Field> fields, std::span<const Field> ofText) const {
  for (size_t i = 0; i < fields.size() && !ofText.empty(); ++i) {
    if (i % kNamesPerDrop == kNamesPerDrop - 1) dropPages();
    if (&fields[i] == ofText.data()) {
      i += ofText.size() - 1;
    } else if (std::ranges::binary_search(ofText, fields[i].name, {}, &Field::name)) {
      throw Error(concat(placeOfKey(key_), ": pivot has the name ", printable(shortened(fields[i].name)),
                         " as text and as another type: make them one with text(...)"));
    }
  }
}

inline OwnedValue KeyReducer::finalized(Value key, Value reduced) {
  if (finalizer_ == nullptr) return OwnedValue::borrowing(reduced);
  try {
    return finalizer_->call(key, reduced, *this);
  } catch (...) {
    rethrowAt(placeOfKey(key), finalizeLabel_);
  }
}

void KeyReducer::dropPages() const {
  for (const Leaf& leaf : leaves_) {
    if (leaf.values != nullptr) leaf.values->dropPages();
    if (leaf.byName != nullptr) leaf.byName->dropPages();
  }
}

OwnedValue KeyReducer::resumeLeaf(Leaf& leaf, Value key, Value stored, Value fresh) {
  try {
    if (!stored.exists() || !fresh.exists()) {
      throw Error(concat(stored.exists() ? "the finalized" : "the stored",
                         " result lacks that part: was it made by another job?"));
    }
    if (leaf.plan->accumulator != nullptr) return leaf.plan->accumulator->resume(stored, fresh);
    if (const auto& own = leaf.plan->list()->resume) return own(stored, fresh);
    const std::array<Value, 2> both = {stored, fresh};
    const OwnedValue result = leaf.reducer->call(key, Values(both), *this);
    checkIdempotent(leaf, key, result);
    return static_cast<const Value&>(result);  // a copy, since it may have borrowed `both`
  } catch (...) {
    rethrowAt(placeOfKey(key), leaf.plan->label);
  }
}

OwnedValue KeyReducer::resume(Value key, Value stored, Value fresh) {
  arena_.reset();
  for (Leaf& leaf : leaves_)
    leaf.result = resumeLeaf(leaf, key, valueAt(stored, leaf.plan->path), valueAt(fresh, leaf.plan->path));
  Leaf* next = leaves_.data();
  return finalized(key, assemble(plan_.reduce(), next, arena_));
}

}  // namespace mapfold
