#include "engine/reduce_plan.hpp"

#include <algorithm>

#include "value/failure.hpp"

namespace mapfold {
namespace {

constexpr size_t kMostFields = 10'000;

/// The accumulators of a field-by-field reducer as one state. Results are taken from each one, not from the whole.
class SideBySide final : public StateType {
 public:
  SideBySide(std::vector<const ReducePlan::Leaf*> leaves, size_t size) : leaves_(std::move(leaves)), size_(size) {}

  size_t size() const override { return size_; }
  bool ordered() const override { return false; }
  bool resumable() const override { return false; }
  OwnedValue finish(void* /*state*/, Value /*key*/) const override { return {}; }
  OwnedValue resume(Value /*stored*/, Value /*fresh*/) const override { return {}; }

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

  ptrdiff_t add(std::span<const Addition> additions, size_t& done) const override {
    ptrdiff_t growth = 0;
    for (const Addition& addition : additions) {
      for (const auto* leaf : leaves_) {
        const Addition own{part(addition.state, leaf), leaf->partOf(addition.value), addition.origin};
        try {
          size_t unused = 0;
          growth += typeOf(leaf).add({&own, 1}, unused);
        } catch (...) {
          rethrowAt(addition.origin.place().toString(), leaf->label);
        }
      }
      ++done;
    }
    return growth;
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
  static const StateType& typeOf(const ReducePlan::Leaf* leaf) { return *leaf->reduce->accumulator; }
  static void* part(const void* state, const ReducePlan::Leaf* leaf) {
    return static_cast<char*>(const_cast<void*>(state)) + leaf->offset;
  }

  std::vector<const ReducePlan::Leaf*> leaves_;
  size_t size_;
};

}  // namespace

ReducePlan::ReducePlan(const Reduce& reduce) : reduce_(reduce), columns_(2) {
  addLeaves(reduce, {});
  if (leaves_.size() > kMostFields) throw Error::usage(concat("a reducer has ", kMostFields, " fields at most"));
  std::vector<const Leaf*> accumulators;
  size_t stateSize = 0;
  for (Leaf& leaf : leaves_) {
    if (leaf.reduce->accumulator != nullptr) {
      leaf.offset = std::exchange(stateSize, stateSize + roundUpTo8(leaf.reduce->accumulator->size()));
      accumulators.push_back(&leaf);
    } else {
      leaf.column = columns_.size();
      const bool sorted = leaf.reduce->list.order != ValueOrder::Input;
      columns_.push_back({sorted ? static_cast<const StateType*>(&tally_) : &segment_, leaf.label});
    }
  }
  if (accumulators.empty()) return;
  if (fieldByField()) sideBySide_ = std::make_unique<SideBySide>(std::move(accumulators), stateSize);
  columns_[kFoldColumn] = {fieldByField() ? sideBySide_.get() : reduce.accumulator.get(),
                           concat("reduce ", reduce.text)};
  if (!fieldByField()) columns_[kFoldColumn].functor = leaves_[0].label;
}

void ReducePlan::addLeaves(const Reduce& reduce, const std::vector<std::string>& path) {
  if (reduce.members.empty()) {
    const std::string field = path.empty() ? "" : concat(" of the field ", joined(path, "."));
    leaves_.push_back({&reduce, path, concat("reduce", reduce.text.empty() ? "" : " ", reduce.text, field)});
  }
  for (const Reduce::Member& member : reduce.members) {
    if (std::ranges::count(reduce.members, member.name, &Reduce::Member::name) > 1) {
      throw Error::usage(concat("the reducer has the field ", member.name, " twice"));
    }
    std::vector<std::string> longer = path;
    longer.push_back(member.name);
    addLeaves(member.reduce, longer);
  }
}

bool ReducePlan::ordered() const {
  return std::ranges::any_of(leaves_, [](const Leaf& leaf) {
    const Reduce& reduce = *leaf.reduce;
    return reduce.accumulator != nullptr ? reduce.accumulator->ordered() : reduce.list.order == ValueOrder::Input;
  });
}

void ReducePlan::checkResumable() const {
  for (const Leaf& leaf : leaves_) {
    const Reduce& reduce = *leaf.reduce;
    if (reduce.accumulator != nullptr ? reduce.accumulator->resumable()
                                      : reduce.list.resume || reduce.list.order == ValueOrder::Input) {
      continue;
    }
    throw Error::usage(
        concat(leaf.label, " cannot resume from a stored result, so --out-mode reduce would be wrong. ",
               "Store what it is made of and work it out in a second job: {n: count, total: sum} for a mean, ",
               "push for a median, set for count_distinct. A C++ accumulator needs resume(stored, fresh)."));
  }
}

}  // namespace mapfold
