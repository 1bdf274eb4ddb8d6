#include <algorithm>

#include "engine/group/feeders.hpp"
#include "engine/group/value_feeder.hpp"
#include "query/language/selector_state.hpp"

namespace mapfold {
namespace {

using Leaf = ReducePlan::Leaf;

constexpr size_t kNoColumn = SIZE_MAX;

bool isPlainObject(const Syntax& syntax) { return syntax.kind == Syntax::Kind::Object && !syntax.hasSpread(); }

/// The columns of one selector: the key's parts, and then what some leaves take.
struct Feed {
  struct Target {
    size_t leaf;
    size_t values;
    size_t names = kNoColumn;
  };

  /// Equal expressions share a column.
  size_t add(const Syntax& column) {
    const auto same = std::ranges::find(columns, column.text, &Syntax::text);
    if (same != columns.end() && !column.text.empty()) return static_cast<size_t>(same - columns.begin());
    columns.push_back(column);
    return columns.size() - 1;
  }

  std::vector<Syntax> columns;
  std::vector<Target> targets{};
  std::string label{};
};

/// How `emit(KEY, VALUE)` and the reducer fit together.
struct EmitPlan {
  EmitPlan(const Functors& functors, const ReducePlan& reducePlan)
      : plan(reducePlan), zone(zoneOf(*partsOf(functors.map).emitted)) {
    const std::span<const Syntax> emitted = syntaxOf(*partsOf(functors.map).emitted);
    if (isPlainObject(emitted[0])) shape.emplace(emitted[0].names);
    key = shape ? emitted[0].children : std::vector{emitted[0]};
    feeds.push_back({.columns = key, .label = labelOf(functors.map)});
    if (emitted.size() == 1 ? feedFromDocument() : feedFromParts(emitted[1])) return;
    feeds.resize(1);
    feeds[0].targets.clear();
    feeds[0].columns = key;
    wholeValue = feeds[0].add(emitted.size() == 1 ? one() : emitted[1]);
  }

  static Syntax one() {
    Syntax syntax;
    syntax.literal = 1;
    return syntax;
  }

  /// A leaf that steps through more arrays than the key does has a feed of its own, so that it multiplies no other.
  bool feedFromDocument() {
    const size_t keyLoops = RowSelector(key, zone).loopCount();
    for (size_t index = 0; index < plan.leaves().size(); ++index) {
      const Leaf& leaf = plan.leaves()[index];
      const bool bare = leaf.reduce->arguments == nullptr;
      if (bare && !leaf.source.empty() && !leaf.reduce->countsEmits) return false;
      const std::vector<Syntax> arguments = argumentsOf(leaf);
      std::vector<Syntax> both = key;
      both.insert(both.end(), arguments.begin(), arguments.end());
      Feed& feed = RowSelector(both, zone).loopCount() == keyLoops
                       ? feeds[0]
                       : feeds.emplace_back(Feed{.columns = key, .label = leaf.label});
      if (&feed == feeds.data() && !arguments.empty()) feed.label = "map or reduce";
      const size_t names = leaf.pivot != nullptr ? feed.add(arguments[0]) : kNoColumn;
      feed.targets.push_back({index, bare ? kNoColumn : feed.add(arguments.back()), names});
    }
    return true;
  }

  bool feedFromParts(const Syntax& value) {
    Feed& feed = feeds[0];
    const bool byField = !plan.leaves()[0].source.empty();
    if (byField && !isPlainObject(value)) return false;
    std::vector<size_t> columns;
    for (const Syntax& part : byField ? std::span(value.children) : std::span(&value, 1))
      columns.push_back(feed.add(part));
    for (size_t index = 0; index < plan.leaves().size(); ++index) {
      const Leaf& leaf = plan.leaves()[index];
      if (zoneOf(leaf) != nullptr || leaf.source.size() != (byField ? 1 : 0)) return false;
      const auto name = byField ? std::ranges::find(value.names, leaf.source[0].name.text()) : value.names.begin();
      const bool absent = byField && name == value.names.end();
      if (absent && !leaf.countsField) return false;
      feed.targets.push_back({index, absent ? kNoColumn : columns[static_cast<size_t>(name - value.names.begin())]});
    }
    return true;
  }

  const ReducePlan& plan;
  const TimeZone& zone;
  std::vector<Syntax> key;
  std::optional<ObjectKey> shape;
  /// The rows of the first are the emits.
  std::vector<Feed> feeds;
  /// Set if values have to be built, and taken apart as they come.
  size_t wholeValue = kNoColumn;
};

class EmitFeeder final : public Feeder {
 public:
  EmitFeeder(std::shared_ptr<const EmitPlan> plan, KeyFolder& folder)
      : plan_(std::move(plan)), folder_(folder), keyParts_(plan_->key.size()) {
    for (const Feed& feed : plan_->feeds) selectors_.emplace_back(RowSelector(feed.columns, plan_->zone), feed.label);
    for (PlacedSelector& selector : selectors_) selector.obey(folder.interrupt());
    if (plan_->wholeValue != kNoColumn) values_.emplace(plan_->plan, folder);
  }

  uint64_t feed(const Batch& batch) override {
    batch_ = &batch;
    emits_ = 0;
    for (size_t index = 0; index < selectors_.size(); ++index) {
      selectors_[index].select(batch, [this, index](const PlacedSelector::Rows& rows) { fold(index, rows); });
    }
    return emits_;
  }

  void finish(JobFacts& /*facts*/, Findings& findings) override {
    for (const PlacedSelector& selector : selectors_) selector.report(findings);
    if (values_) values_->report(findings);
  }

 private:
  void fold(size_t feed, const PlacedSelector::Rows& rows) {
    if (feed == 0) emits_ += rows.count;
    for (size_t part = 0; part < keyParts_.size(); ++part) keyParts_[part] = rows.column(part);
    folder_.addKeys(rows.count, keyParts_, plan_->shape ? &*plan_->shape : nullptr, *batch_, rows.sources);
    folder_.locate(batch_->locator);
    if (values_) values_->feed(rows.column(plan_->wholeValue), rows.column(plan_->wholeValue));
    for (const Feed::Target& target : plan_->feeds[feed].targets) {
      const Value fixed = plan_->plan.leaves()[target.leaf].countsField ? noSuchField() : Value(1);
      const auto column = [&](size_t index) {
        return index != kNoColumn ? rows.column(index) : ValueColumn{&fixed, 0};
      };
      folder_.feed(target.leaf, {rows.count, column(target.values), column(target.names)});
    }
    folder_.settle();
  }

  std::shared_ptr<const EmitPlan> plan_;
  KeyFolder& folder_;
  std::vector<PlacedSelector> selectors_;
  std::optional<ValueFeeder> values_;
  std::vector<ValueColumn> keyParts_;
  const Batch* batch_ = nullptr;
  uint64_t emits_ = 0;
};

}  // namespace

MapStep emitStep(const Functors& functors, const ReducePlan& plan) {
  const auto emitPlan = std::make_shared<const EmitPlan>(functors, plan);
  PathSet paths;
  for (const Feed& feed : emitPlan->feeds) paths.add(RowSelector(feed.columns, emitPlan->zone).paths());
  return {std::move(paths), [emitPlan](KeyFolder& folder) { return std::make_unique<EmitFeeder>(emitPlan, folder); }};
}

}  // namespace mapfold
