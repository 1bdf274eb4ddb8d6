#include "engine/group/reduce_plan.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "engine/shuffle/record.hpp"
#include "mapfold/sum.hpp"
#include "value/batch.hpp"

namespace mapfold {
namespace {

constexpr size_t kMostFields = 10'000;

/// See `Leaf::countsField`. Whether the map emits the field is known only when all workers have ended.
struct FieldCount {
  std::atomic<bool>* emitted;
  int64_t all = 0;
  /// One more than the number of values, or zero if no emit had the field.
  int64_t values = 0;

  void add(Value value) {
    ++all;
    if (!isNoSuchField(value)) addValues(value.isNull() ? 0 : 1);
  }
  void addValues(int64_t count) {
    if (values == 0 && !*emitted) *emitted = true;
    values = std::max<int64_t>(values, 1) + count;
  }
  void merge(const FieldCount& other) {
    all += other.all;
    if (other.values != 0) addValues(other.values - 1);
  }
  Value finish() const { return *emitted ? std::max<int64_t>(values - 1, 0) : all; }
  OwnedValue save() const { return array({all, values}); }
  void load(Value saved) { merge({emitted, saved[0].asInt(), saved[1].asInt()}); }
  static OwnedValue resume(Value stored, Value fresh) { return Sum::resume(stored, fresh); }
};

std::shared_ptr<const StateType> fieldCounter() {
  struct Shared {
    std::atomic<bool> emitted = false;
    StateTypeOf<FieldCount> type{FieldCount{&emitted}};
  };
  const auto shared = std::make_shared<Shared>();
  return {shared, &shared->type};
}

/// The accumulators of a field-by-field reducer as one state.
class SideBySide final : public StateStorage {
 public:
  SideBySide(std::vector<const ReducePlan::Leaf*> leaves, size_t size) : leaves_(std::move(leaves)), size_(size) {}

  size_t size() const override { return size_; }
  bool relocatable() const override {
    return std::ranges::all_of(leaves_, [](const auto* leaf) { return typeOf(leaf).relocatable(); });
  }

  void construct(void* state) const override {
    for (const auto* leaf : leaves_) typeOf(leaf).construct(part(state, leaf));
  }
  void destroy(void* state) const override {
    for (const auto* leaf : leaves_) typeOf(leaf).destroy(part(state, leaf));
  }
  void merge(void* state, void* other) const override {
    for (const auto* leaf : leaves_) typeOf(leaf).merge(part(state, leaf), part(other, leaf));
  }
  size_t heapBytes(const void* state) const override {
    size_t bytes = 0;
    for (const auto* leaf : leaves_) bytes += typeOf(leaf).heapBytes(part(state, leaf));
    return bytes;
  }

  OwnedValue save(const void* state) const override {
    std::vector<OwnedValue> saved;
    saved.reserve(leaves_.size());
    for (const auto* leaf : leaves_) saved.push_back(typeOf(leaf).save(part(state, leaf)));
    return saved;
  }
  void load(void* state, Value saved) const override {
    for (size_t i = 0; i < leaves_.size(); ++i) typeOf(leaves_[i]).load(part(state, leaves_[i]), saved[i]);
  }

 private:
  static const StateType& typeOf(const ReducePlan::Leaf* leaf) { return *leaf->accumulator; }
  static void* part(const void* state, const ReducePlan::Leaf* leaf) {
    return static_cast<char*>(const_cast<void*>(state)) + leaf->offset;
  }

  std::vector<const ReducePlan::Leaf*> leaves_;
  size_t size_;
};

/// Its numbers may wait in records, and be added later in any order, with no place and no account of memory.
bool mayWait(const ReducePlan::Leaf& leaf) { return leaf.reduce->trusted && !leaf.accumulator->ordered(); }

}  // namespace

ReducePlan::ReducePlan(const Reduce& reduce) : reduce_(reduce), columns_(2) {
  addLeaves(reduce, {}, {}, nullptr, false);
  if (leaves_.size() > kMostFields) throw Error::usage(concat("a reducer has ", kMostFields, " fields at most"));

  columns_[kKeyColumn].staysWithGroup = true;
  std::vector<const Leaf*> folded;
  size_t stateSize = 0;
  for (Leaf& leaf : leaves_) {
    if (leaf.accumulator != nullptr && leaf.pivot == nullptr) {
      leaf.offset = std::exchange(stateSize, stateSize + roundUpTo8(leaf.accumulator->size()));
      folded.push_back(&leaf);
      continue;
    }
    leaf.column = columns_.size();
    const StateStorage* type = leaf.accumulator.get();
    if (leaf.inSegments()) type = &segment_;
    if (type == nullptr && leaf.order() == ValueOrder::Sorted) type = &tally_;
    columns_.push_back({type, leaf.label, leaf.inSegments()});
    leaf.onlyCounts = leaf.reduce->countsDistinct && leaf.pivot == nullptr;
    if (!leaf.onlyCounts) continue;
    columns_.back().countedIn = columns_.size();
    columns_.push_back({&tally_, leaf.label});
  }
  if (folded.size() == 1) columns_[kFoldColumn] = {folded[0]->accumulator.get(), folded[0]->label};
  if (folded.size() > 1) {
    sideBySide_ = std::make_unique<SideBySide>(std::move(folded), stateSize);
    columns_[kFoldColumn] = {sideBySide_.get(), concat("reduce ", reduce.text)};
  }
  if (!onlyFolds() || leaves_.size() > record::kMostValues || !std::ranges::all_of(leaves_, mayWait)) return;
  columns_[kFoldColumn].recordWidth = leaves_.size();
  columns_[kFoldColumn].addRecords = [this](size_t leaf, std::span<void* const> states, ValueColumn values) {
    static constexpr std::array<uint64_t, Batch::kMostRows> kNoMarks{};
    size_t failed = 0;
    leaves_[leaf].accumulator->add(
        {states.size(), states.data(), leaves_[leaf].offset, values, {}, nullptr, kNoMarks.data()}, failed);
  };
}

void ReducePlan::addLeaves(const Reduce& reduce, const Path& path, const Path& source, const Selector* pivot,
                           bool isNamed) {
  const Reduce::State& parts = partsOf(reduce);
  isNamed = isNamed && parts.pivot == nullptr;
  if (parts.pivot != nullptr && std::exchange(pivot, parts.pivot.get()) != nullptr) {
    throw Error::usage(
        "a pivot cannot stand inside another: put the first name into the key, as in emit({day, method})");
  }
  if (parts.members.empty()) {
    const std::string field = source.empty() ? "" : concat(" of the field ", dottedPath(source));
    const bool countsField = parts.countsEmits && isNamed;
    leaves_.push_back({&parts, path, source, concat("reduce", reduce.text.empty() ? "" : " ", reduce.text, field),
                       pivot, countsField ? fieldCounter() : parts.accumulator, countsField,
                       parts.accumulator != nullptr && !parts.trusted && !reduce_.serial, &reduce});
    if (parts.emits() && (!path.empty() || pivot != nullptr)) {
      throw Error::usage(
          concat(leaves_.back().label, " emits any number of results, so it cannot be part of another reducer"));
    }
  }
  for (const Reduce::Member& member : parts.members) {
    if (std::ranges::count(parts.members, member.name, &Reduce::Member::name) > 1) {
      throw Error::usage(concat("the reducer has the field ", member.name, " twice"));
    }
    Path longer = path;
    longer.emplace_back(member.name);
    Path inner = source;
    if (parts.calculation == nullptr) inner.emplace_back(member.name);
    addLeaves(member.reduce, longer, inner, pivot, isNamed || parts.calculation == nullptr);
  }
}

bool ReducePlan::ordered() const {
  return std::ranges::any_of(leaves_, [](const Leaf& leaf) {
    return leaf.accumulator != nullptr ? leaf.accumulator->ordered() : leaf.order() == ValueOrder::Input;
  });
}

void ReducePlan::checkResumable() const {
  for (const Leaf& leaf : leaves_) {
    const bool resumes = leaf.accumulator != nullptr ? leaf.accumulator->resumable()
                                                     : leaf.list()->resume || leaf.order() == ValueOrder::Input;
    const bool isCalculatedWith = leaf.path.size() != leaf.source.size();
    if (resumes && leaf.pivot == nullptr && !isCalculatedWith) continue;
    throw Error::usage(concat(
        leaf.label, isCalculatedWith ? ", with calls around it," : "", " cannot resume from a stored result, so ",
        option("Out::mode", "Out::Mode::Reduce"), " would be wrong. ",
        "Store what it is made of and work it out in a second job: {n: count, total: sum} for a mean, ",
        "push for a median, set for count_distinct, a pivot's name in the key. ",
        "A C++ accumulator needs resume(stored, fresh)."));
  }
}

}  // namespace mapfold
