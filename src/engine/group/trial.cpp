#include "engine/group/trial.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "engine/group/states.hpp"
#include "value/failure.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

constexpr size_t kTrialValues = 256;
/// A sparse field starts with nulls, which say little. The search for others ends somewhere.
constexpr size_t kTrialNulls = 16;
constexpr size_t kTrialReach = 64 << 10;
constexpr size_t kTrialBytes = 64 << 10;
/// A state may be large and slow to finish, so only the keys with the most values are tried.
constexpr size_t kTrialKeys = 4;

/// Changes all that a view of the value would show. Its structure stays sound, so that reading it cannot crash.
void overwrite(Value& value) {
  const auto scribble = [](std::string_view bytes) {
    for (char& byte : std::span(const_cast<char*>(bytes.data()), bytes.size())) byte = byte == '#' ? '%' : '#';
  };
  if (value.isArray()) {
    for (const Value& element : value.elements()) overwrite(const_cast<Value&>(element));
  } else if (value.isObject()) {
    for (const Field& field : value.fields()) {
      scribble(field.name);
      overwrite(const_cast<Value&>(field.value));
    }
  } else if (value.size() != 0) {
    scribble(value.bytes());
  }
  value = "#";
}

/// Doubles agree in nine digits or, where terms cancel, within `noise`. The order of fields is free.
bool agree(Value first, Value second, double noise) {
  if (first == second) return true;
  if (first.isArray() && second.isArray()) {
    return std::ranges::equal(first.elements(), second.elements(),
                              [noise](Value left, Value right) { return agree(left, right, noise); });
  }
  if (first.isObject() && second.isObject() && first.size() == second.size()) {
    const auto byName = [](Value object) {
      std::vector<Field> fields(object.fields().begin(), object.fields().end());
      std::ranges::sort(fields, {}, &Field::name);
      return fields;
    };
    return std::ranges::equal(byName(first), byName(second), [noise](const Field& left, const Field& right) {
      return left.name == right.name && agree(left.value, right.value, noise);
    });
  }
  if (!isFinite(first) || !isFinite(second) || std::max(first.type(), second.type()) != Type::Double) return false;
  return std::abs(first.asDouble() - second.asDouble()) <= std::max(noise, 1e-9 * std::abs(first.asDouble()));
}

double largestNumberIn(Value value) {
  double largest = isFinite(value) ? std::abs(value.asDouble()) : 0;
  if (value.isArray()) {
    for (const Value element : value.elements()) largest = std::max(largest, largestNumberIn(element));
  } else if (value.isObject()) {
    for (const Field& field : value.fields()) largest = std::max(largest, largestNumberIn(field.value));
  }
  return largest;
}

/// The folds of one key's values.
class TrialFolds final : private Locator {
 public:
  TrialFolds(const StateType& type, const std::string& label, const Trial::Sample& sample)
      : type_(type), label_(label), sample_(sample), order_(std::max<size_t>(sample.values.size(), 2)) {
    std::iota(order_.begin(), order_.end(), 0);
    for (const Value value : sample.values) noise_ = std::max(noise_, 1e-13 * largestNumberIn(value));
  }

  void judge() {
    try {
      straight_ = finished(folded(order_));
    } catch (...) {
      return;  // The job itself will meet a bad value, and knows its place.
    }
    if (!agree(straight_, view(finished(folded(order_))), noise_)) {
      if (type_.approximate()) return;
      refuse("its result changes when the same values are folded again. Copies of it must share nothing that changes");
    }
    expectSame(true, "add keeps a view of its value, which lasts only for the call",
               "Keep an OwnedValue or a std::string", [&] { return folded(order_, true); });
    const bool exact = !type_.approximate();
    constexpr std::string_view kSketch = "a sketch says static constexpr bool approximate = true";
    expectSame(exact, "merge does not give what add gives",
               concat("It must take in all of the other state, and its result must not depend on the split; ", kSketch),
               [&] { return inParts(false, false); });
    const std::vector<size_t> backwards(order_.rbegin(), order_.rend());
    const std::string anyOrder =
        concat("Values and states arrive in any order: go by Origin::position or write a list reducer; ", kSketch);
    expectSame(exact, "add depends on the order of its calls", anyOrder, [&] { return folded(backwards); });
    expectSame(exact, "merge depends on the order of its calls", anyOrder, [&] { return inParts(true, false); });
    if (type_.savable()) {
      expectSame(exact, "save and load do not bring back the state",
                 "load must restore all that merge and finish read, and copy it: keep an OwnedValue, not a Value",
                 [&] { return inParts(false, true); });
    }
    if (type_.ordered()) return;
    turnsPositions_ = true;
    expectSame(exact, "its result depends on Origin::position", "Say so with static constexpr bool ordered = true",
               [&] { return folded(order_); });
  }

 private:
  Place locate(uint64_t mark) const override { return {sample_.file, sample_.collection, mark}; }

  /// A lone value is taken twice, so that there is something to merge.
  States folded(std::span<const size_t> indexes, bool overwrites = false) {
    States state(type_);
    void* const address = state[0];
    for (const size_t index : indexes) {
      const Value& original = sample_.values[index % sample_.values.size()];
      Value* const copy = overwrites ? &lent(original) : nullptr;
      const uint64_t mark = index + 1;
      size_t failed = 0;
      type_.add({1,
                 &address,
                 0,
                 {overwrites ? copy : &original},
                 {1, turnsPositions_ ? order_.size() - index : index},
                 this,
                 &mark},
                failed);
      if (overwrites) overwrite(*copy);
    }
    return state;
  }

  /// In up to three parts, so that a state that was merged into is merged too. None is empty.
  States inParts(bool backwards, bool saves) {
    const size_t count = std::min<size_t>(order_.size(), 3);
    std::optional<States> later;
    for (size_t step = 0; step < count; ++step) {
      const size_t part = backwards ? step : count - 1 - step;
      const size_t first = order_.size() * part / count;
      const auto indexes = std::span(order_).subspan(first, order_.size() * (part + 1) / count - first);
      States state = saves ? reloaded(folded(indexes)) : folded(indexes);
      if (later) type_.merge(state[0], (*later)[0]);
      later.emplace(std::move(state));
    }
    return saves ? reloaded(std::move(*later)) : std::move(*later);
  }

  States reloaded(States state) {
    Value& saved = lent(view(type_.save(state[0])));
    States loaded(type_);
    type_.load(loaded[0], saved);
    overwrite(saved);
    return loaded;
  }

  /// A copy that may be overwritten, and stays readable.
  Value& lent(Value value) { return arena_.allocateArray<Value>(1)[0] = deepCopy(value, arena_); }

  /// A copy, since the result may borrow from the state.
  OwnedValue finished(States state) const { return view(type_.finish(state[0], sample_.key)); }

  template <class Fold>
  void expectSame(bool compares, std::string_view fault, std::string_view remedy, const Fold& fold) {
    const auto shown = [](Value result) { return printable(shortened(result.toString())); };
    std::string outcome;
    try {
      const OwnedValue result = finished(fold());
      if (!compares || agree(straight_, result, noise_)) return;
      outcome = concat("the result was ", shown(result), " in place of ", shown(straight_));
    } catch (const std::exception& error) {
      outcome = concat("it threw \"", printable(error.what()), '"');
    }
    refuse(concat(fault, ": tried on ", order_.size(), " values, ", outcome, ". ", remedy));
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw PlacedError(placeOfKey(sample_.key), label_, cause, Error::Kind::Job, 0);
  }

  const StateType& type_;
  const std::string& label_;
  const Trial::Sample& sample_;
  std::vector<size_t> order_;
  double noise_ = 0;
  bool turnsPositions_ = false;
  OwnedValue straight_;
  Arena arena_;
};

}  // namespace

bool Trial::isFull() const {
  return kept_ - keptNulls_ >= kTrialValues || seen_ >= kTrialReach || (keptBytes_ >= kTrialBytes && kept_ >= 2);
}

void Trial::see(std::string_view group, const std::function<Value()>& key, Value value, const Origin& origin) {
  if (isFull()) return;
  ++seen_;
  if (value.isNull() && keptNulls_ == kTrialNulls) return;
  auto found = samples_.find(group);
  if (found == samples_.end()) {
    const Place place = origin.place();
    found = samples_.emplace(group, Sample{key(), {}, std::string(place.file), std::string(place.collection)}).first;
    keptBytes_ += 2 * group.size();
  }
  keptBytes_ += found->second.values.emplace_back(value).heapBytes();
  ++kept_;
  if (value.isNull()) ++keptNulls_;
}

void Trial::endBatch() {
  if (isFull()) return finish();
  // A state that keeps a view could crash the job before the trial is full.
  if (keptWhenJudged_ <= kTrialNulls && kept_ > keptNulls_) judge();
}

void Trial::finish() {
  if (!std::exchange(closed_, true)) judge();
  samples_.clear();
}

void Trial::judge() {
  if (std::exchange(keptWhenJudged_, kept_) == kept_) return;
  std::vector<const Sample*> largest;
  largest.reserve(samples_.size());
  for (const auto& [group, sample] : samples_) largest.push_back(&sample);
  std::ranges::stable_sort(largest, std::greater(), [](const Sample* sample) { return sample->values.size(); });
  largest.resize(std::min(largest.size(), kTrialKeys));
  for (const Sample* sample : largest) TrialFolds(type_, label_, *sample).judge();
}

}  // namespace mapfold
