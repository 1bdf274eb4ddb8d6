#include "engine/key_reducer.hpp"

#include <array>

#include "value/failure.hpp"
#include "value/key.hpp"
#include "value/packed.hpp"

namespace mapfold {

KeyReducer::KeyReducer(const Runtime& runtime, const Functors& functors, const ReducePlan& plan, bool forResuming)
    : CountingContext(functors.scope),
      plan_(plan),
      forResuming_(forResuming),
      finalizeLabel_(concat("finalize", functors.finalize.text.empty() ? "" : " ", functors.finalize.text)),
      byColumn_(plan.columns().size()) {
  leaves_.reserve(plan.leaves().size());
  for (const ReducePlan::Leaf& each : plan.leaves()) {
    Leaf& leaf = leaves_.emplace_back(Leaf{&each, nullptr, nullptr});
    if (each.column == ReducePlan::kFoldColumn) continue;
    byColumn_[each.column] = &leaf;
    leaf.values = std::make_unique<ValueList>(runtime, runtime.bufferBytes() / (plan.columns().size() - 2));
    try {
      leaf.reducer = each.reduce->makeList();
      leaf.reducer->begin(*this);
    } catch (...) {
      rethrowAt("", each.label);
    }
  }
  try {
    if (functors.finalize.make) finalizer_ = functors.finalize.make();
    if (finalizer_ != nullptr) finalizer_->begin(*this);
  } catch (...) {
    rethrowAt("", finalizeLabel_);
  }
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

void KeyReducer::reduceNext(MergedEntries& entries) {
  arena_.reset();
  lastDistinct_.clear();
  for (const Leaf& leaf : leaves_) {
    if (leaf.values != nullptr) leaf.values->clear();
  }
  const std::string_view group = arena_.copy(entries.peek().group());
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
      gather(entry);
    } else if (asEmitted.empty()) {
      asEmitted = arena_.copy(entry.key.detail());
    }
    // A group starts with its shortest key, which only column 0 has.
  } while (!entries.atEnd() && entries.peek().groupSize != entries.peek().bytes.size() &&
           entries.peek().group() == group);

  plain = plain || asEmitted.empty();
  ByteReader bytes(plain ? group : asEmitted);
  key_ = plain ? readKey(bytes, arena_) : unpack(bytes, arena_);
  ++facts.keys;
  for (Leaf& leaf : leaves_) leaf.result = reduceLeaf(leaf, state);
  const Leaf* next = leaves_.data();
  result_ = finalized(key_, assemble(plan_.reduce(), next));
}

void KeyReducer::gather(const MergedEntries::Taken& entry) {
  const Leaf& leaf = *byColumn_[entry.key.column()];
  ValueList& list = *leaf.values;
  const ValueOrder order = leaf.plan->reduce->list.order;
  if (order == ValueOrder::Input) {
    for (ByteReader packed(list.arena().copy(static_cast<Segment*>(entry.state)->packed)); !packed.atEnd();) {
      list.add(unpack(packed, list.arena()));
    }
    return;
  }
  ByteReader detail(list.arena().copy(entry.key.detail()));
  Value value = readKey(detail, list.arena());
  if (order == ValueOrder::Distinct) {
    const std::string_view identity =
        entry.key.bytes.substr(0, entry.key.bytes.size() - detail.rest().size()).substr(entry.key.groupSize);
    if (identity == lastDistinct_.view()) return;
    lastDistinct_.clear();
    lastDistinct_.append(identity);
  }
  if (!detail.atEnd()) value = unpack(detail, list.arena());
  for (uint64_t n = order == ValueOrder::Distinct ? 1 : static_cast<Tally*>(entry.state)->count; n > 0; --n)
    list.add(value);
}

inline OwnedValue KeyReducer::reduceLeaf(Leaf& leaf, void* state) {
  try {
    if (leaf.reducer == nullptr) {
      if (state == nullptr) throw Error("the key has no state");
      return leaf.plan->reduce->accumulator->finish(static_cast<char*>(state) + leaf.plan->offset, key_);
    }
    OwnedValue result = leaf.reducer->call(key_, leaf.values->values(), *this);
    if (forResuming_) checkIdempotent(leaf, key_, result);
    return result;
  } catch (...) {
    rethrowAt(placeOfKey(key_), leaf.plan->label);
  }
}

void KeyReducer::checkIdempotent(Leaf& leaf, Value key, Value result) {
  if (leaf.plan->reduce->list.resume) return;
  const OwnedValue again = leaf.reducer->call(key, Values({&result, 1}), *this);
  if (again == result || (again.isNull() && result.isNull())) return;
  throw Error(concat("out: reduce has to feed it its own results, but for the result ", shortened(result.toString()),
                     " alone it gives ", shortened(again.toString()),
                     ". It must return what it takes: add up counts, and do not count values"));
}

Value KeyReducer::assemble(const Reduce& reduce, const Leaf*& next) {
  if (reduce.members.empty()) return (next++)->result;
  const std::span<Field> fields = arena_.allocateArray<Field>(reduce.members.size());
  for (size_t i = 0; i < fields.size(); ++i)
    fields[i] = {reduce.members[i].name, assemble(reduce.members[i].reduce, next)};
  return Value::objectOf(fields);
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
  }
}

OwnedValue KeyReducer::resumeLeaf(Leaf& leaf, Value key, Value stored, Value fresh) {
  const Reduce& reduce = *leaf.plan->reduce;
  try {
    if (!stored.exists() || !fresh.exists()) {
      throw Error(concat(stored.exists() ? "the finalized" : "the stored",
                         " result lacks that part: was it made by another job?"));
    }
    if (reduce.accumulator != nullptr) return reduce.accumulator->resume(stored, fresh);
    if (reduce.list.resume) return reduce.list.resume(stored, fresh);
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
  for (Leaf& leaf : leaves_) leaf.result = resumeLeaf(leaf, key, leaf.plan->partOf(stored), leaf.plan->partOf(fresh));
  const Leaf* next = leaves_.data();
  return finalized(key, assemble(plan_.reduce(), next));
}

}  // namespace mapfold
