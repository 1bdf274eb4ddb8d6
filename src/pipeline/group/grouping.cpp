#include "pipeline/group/grouping.hpp"

#include <algorithm>

#include "engine/exec/step.hpp"
#include "engine/group/key_reducer.hpp"
#include "engine/shuffle/range_source.hpp"
#include "pipeline/operands.hpp"

namespace mapfold::pipeline {
namespace {

Functors functorsOf(const GroupFields& fields) {
  Functors functors{.map = {}, .reduce = {}, .finalize = {}, .scope = Value::objectOf({})};
  std::vector<Reduce::Member> members;
  members.reserve(fields.names.size());
  for (size_t i = 0; i < fields.names.size(); ++i)
    members.push_back({fields.names[i], fields.accumulations[i].reduce()});
  const bool serial = std::ranges::any_of(members, [](const Reduce::Member& member) { return member.reduce.serial; });
  functors.reduce = members.empty() ? reducers::count() : Reduce::fields(std::move(members));
  functors.reduce.serial = serial;
  return functors;
}

class GroupReader final : public RangeReader {
 public:
  GroupReader(const Runtime& runtime, const GroupStage& stage, std::span<const std::string> names)
      : runtime_(runtime), reducer_(runtime, stage.functors(), stage.plan(), false), names_(names) {}

  void read(MergedEntries& entries, BatchBuilder& batch) override {
    while (!entries.atEnd()) {
      if (reducer_.facts.keys % 64 == 0) runtime_.interrupt.check();
      reducer_.reduceNext(entries);
      // A result lasts only until the next. One that has left memory goes on at once, and any other is copied.
      const Values::Backing* backing = reducer_.backing();
      if (backing != nullptr && !batch.flush()) return;
      const auto kept = [&](Value value) {
        return backing != nullptr || value.size() == 0 ? nullIfMissing(value) : deepCopy(value, batch.arena());
      };
      const std::span<Field> fields = batch.arena().allocateArray<Field>(1 + names_.size());
      fields[0] = {"_id", kept(reducer_.key())};
      for (size_t i = 0; i < names_.size(); ++i) fields[i + 1] = {names_[i], kept(reducer_.result().fields()[i].value)};
      if (!batch.add(Value::objectOf(fields), 0) || (backing != nullptr && !batch.flush(backing))) return;
    }
  }

  void finish(JobFacts& facts) override {
    reducer_.finish();
    facts.merge(reducer_.facts);
  }

 private:
  const Runtime& runtime_;
  KeyReducer reducer_;
  std::span<const std::string> names_;
};

class SortIfNeeded final : public Stage {
 public:
  SortIfNeeded(std::shared_ptr<Stage> sort, const std::atomic<bool>& needed)
      : sort_(std::move(sort)), needed_(needed) {}

  PathSet reads(const PathSet& wanted) const override { return sort_->reads(wanted); }
  bool holds() const override { return true; }
  void expectLimit(uint64_t count) override { sort_->expectLimit(count); }
  std::unique_ptr<Source> open(Opening opening) const override {
    return needed_ ? sort_->open(std::move(opening)) : std::move(opening.input);
  }

 private:
  std::shared_ptr<Stage> sort_;
  const std::atomic<bool>& needed_;
};

}  // namespace

/// Goes from columns to keys and states, and builds a key that is an object only where it lacks a field.
class Grouping::KeyFeeder final : public Feeder {
 public:
  KeyFeeder(const Grouping& grouping, KeyFolder& folder)
      : grouping_(grouping),
        fields_(grouping.fields_),
        folder_(folder),
        needsKeys_(std::ranges::any_of(fields_.accumulations, &Accumulation::needsKeys)),
        parts_(fields_.key.size()),
        values_(fields_.accumulations.size()) {}

  uint64_t feed(const Batch& batch) override {
    computeThenUse(
        batch, grouping_.label_, [this](const Batch& some) { return compute(some); },
        [this](const Batch& some, ValueColumn keys) { return fold(some, keys), true; });
    return batch.rows.size();
  }
  void finish(JobFacts& /*facts*/, Findings& /*findings*/) override {}

 private:
  /// Returns the keys, or no column where their parts will do.
  ValueColumn compute(const Batch& batch) {
    arena_.reset();
    for (size_t i = 0; i < parts_.size(); ++i) parts_[i] = fields_.key[i].evaluate(batch, arena_);
    const ValueColumn keys = keysOf(batch.rows);
    for (size_t i = 0; i < values_.size(); ++i) values_[i] = fields_.accumulations[i].evaluate(batch, keys, arena_);
    return keys;
  }

  ValueColumn keysOf(Batch::Rows rows) {
    if (!fields_.shape && !fields_.classify) return parts_[0];
    const auto hasGap = [&](ValueColumn part) {
      return std::ranges::any_of(rows, [&](size_t row) { return !part[row].exists(); });
    };
    if (fields_.shape && !needsKeys_ && std::ranges::none_of(parts_, hasGap)) return {};
    const std::span<Value> keys = arena_.allocateArray<Value>(Batch::kMostRows);
    for (const size_t row : rows) keys[row] = fields_.shape ? objectAt(row) : fields_.classify(parts_[0][row]);
    return {keys.data()};
  }

  /// As in MongoDB, a missing field is left out, unless it is the only one.
  Value objectAt(size_t row) {
    const std::span<Field> fields = arena_.allocateArray<Field>(parts_.size());
    size_t count = 0;
    for (size_t i = 0; i < parts_.size(); ++i) {
      const Value part = parts_[i][row];
      if (part.exists() || parts_.size() == 1) fields[count++] = {fields_.shape->names()[i], nullIfMissing(part)};
    }
    return Value::objectOf(fields.first(count));
  }

  void fold(const Batch& batch, ValueColumn keys) {
    const size_t count = batch.rows.size();
    if (keys.first == nullptr) {
      for (ValueColumn& part : parts_) part = packed(part, batch.rows);
      folder_.addKeys(count, parts_, &*fields_.shape, batch, batch.rows.data());
    } else {
      keys = packed(keys, batch.rows);
      bool odd = false;
      for (size_t i = 0; i < count; ++i) odd = odd || keys[i].isArray() || keys[i].type() == Type::Undefined;
      if (odd) grouping_.sawOddKey_ = true;
      folder_.addKeys(count, {&keys, 1}, nullptr, batch, batch.rows.data());
    }
    folder_.locate(batch.locator);
    for (size_t leaf = 0; leaf < values_.size(); ++leaf) folder_.feed(leaf, {count, packed(values_[leaf], batch.rows)});
    folder_.settle();
  }

  /// The values of these rows, with no gaps.
  ValueColumn packed(ValueColumn column, Batch::Rows rows) {
    if (column.stride == 0 || rows.back() + size_t{1} == rows.size()) return column;
    const std::span<Value> values = arena_.allocateArray<Value>(rows.size());
    std::ranges::transform(rows, values.begin(), [&](size_t row) { return column[row]; });
    return {values.data()};
  }

  const Grouping& grouping_;
  const GroupFields& fields_;
  KeyFolder& folder_;
  const bool needsKeys_;
  std::vector<ValueColumn> parts_;
  std::vector<ValueColumn> values_;
  Arena arena_;
};

GroupFields::GroupFields(Value keySource, Value accumulators, const Setting& setting) : writtenKey(keySource) {
  if (keySource.isObject() && keySource.size() != 0 && !isOperation(keySource)) {
    std::vector<std::string> partNames;
    for (const auto& [name, part] : keySource.fields()) {
      checkPlainName(name);
      partNames.emplace_back(name);
      key.push_back(setting.compile(part));
    }
    shape.emplace(std::move(partNames));
  } else {
    key.push_back(setting.compile(keySource));
  }
  for (const auto& [name, accumulator] : accumulators.fields()) {
    if (name == "_id") continue;
    checkPlainName(name);
    const std::string what = concat("the field ", printable(shortened(name)));
    const auto [kind, operand] = onlyField(what, "one accumulator, such as {$first: \"$name\"}", accumulator);
    try {
      accumulations.emplace_back(kind, operand, setting);
    } catch (const Error&) {
      blame(what);
    }
    names.emplace_back(name);
  }
}

std::vector<PathDemand> GroupFields::demands() const {
  std::vector<PathDemand> all;
  for (const Expr& part : key) addDemands(all, part);
  for (const Accumulation& accumulation : accumulations) accumulation.addDemands(all);
  return all;
}

Lead GroupFields::trace(PathDemand& demand) const {
  const std::string& name = demand.path[0].name.text();
  if (name == "_id") return traceInto(writtenKey, 1, demand);
  const auto known = std::ranges::find(names, name);
  if (known == names.end()) return Lead::Here;
  if (demand.path.size() > 1 && demand.path[1].isIndex()) return Lead::Unknown;
  return traceInto(accumulations[static_cast<size_t>(known - names.begin())].passesOn(), 1, demand);
}

Grouping::Grouping(GroupFields fields, std::string label)
    : fields_(std::move(fields)), label_(std::move(label)), stage_(functorsOf(fields_), [this](const ReducePlan&) {
        PathSet paths;
        for (const PathDemand& demand : fields_.demands()) paths.add(demand.path);
        return MapStep{paths, [this](KeyFolder& folder) { return std::make_unique<KeyFeeder>(*this, folder); }};
      }) {}

std::unique_ptr<Source> Grouping::open(Opening opening) const {
  auto shuffle = stage_.newShuffle(opening.run);
  stage_.mapInto(*shuffle, opening.run, *opening.input, opening.number);
  opening.input.reset();
  return results(std::move(shuffle), opening.run);
}

std::unique_ptr<Source> Grouping::results(std::unique_ptr<Shuffle> shuffle, PlanRun& run) const {
  const auto makeReader = [this, &run] { return std::make_unique<GroupReader>(run.runtime, stage_, fields_.names); };
  return readRanges(run, std::move(shuffle), makeReader, stage_.functors().workerLimit());
}

std::shared_ptr<Stage> Grouping::unlessInOrder(std::shared_ptr<Stage> sort) const {
  return std::make_shared<SortIfNeeded>(std::move(sort), sawOddKey_);
}

}  // namespace mapfold::pipeline
