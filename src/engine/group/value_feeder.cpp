#include "engine/group/value_feeder.hpp"

#include <algorithm>

#include "query/language/selector_state.hpp"

namespace mapfold {
namespace {

/// As `valueAt`, but a field that is there with a missing value differs from no such field.
Value fieldAt(Value value, PathView path) {
  value = valueAt(value, path.first(path.size() - 1));
  for (const Field& field : value.isObject() ? value.fields() : std::span<const Field>()) {
    if (path.back().name.equals(field.name)) return field.value.exists() ? field.value : Value();
  }
  return noSuchField();
}

/// What the reducer of a field gets for an emitted value that is no object. A bare `count` still counts emits.
Value asItIs(const ReducePlan::Leaf& leaf, Value value) { return leaf.reduce->countsEmits ? noSuchField() : value; }

}  // namespace

std::vector<Syntax> argumentsOf(const ReducePlan::Leaf& leaf) {
  std::vector<Syntax> arguments;
  if (leaf.pivot != nullptr) arguments.push_back(syntaxOf(*leaf.pivot)[0]);
  if (leaf.reduce->arguments == nullptr) return arguments;
  const std::span<const Syntax> own = syntaxOf(*leaf.reduce->arguments);
  Syntax& value = arguments.emplace_back(own.size() == 1 ? own[0] : Syntax());
  if (own.size() == 1) return arguments;
  value.kind = Syntax::Kind::Array;
  value.children.assign(own.begin(), own.end());
  return arguments;
}

const TimeZone* zoneOf(const ReducePlan::Leaf& leaf) {
  const Selector* any = leaf.pivot != nullptr ? leaf.pivot : leaf.reduce->arguments.get();
  return any != nullptr ? &zoneOf(*any) : nullptr;
}

PathSet argumentPaths(const ReducePlan& plan) {
  PathSet paths;
  for (const ReducePlan::Leaf& leaf : plan.leaves()) {
    if (const TimeZone* zone = zoneOf(leaf)) paths.add(RowSelector(argumentsOf(leaf), *zone).paths());
  }
  return paths;
}

ValueFeeder::ValueFeeder(const ReducePlan& plan, KeyFolder& folder, bool maySplit) : plan_(plan), folder_(folder) {
  for (const ReducePlan::Leaf& leaf : plan.leaves()) {
    Part& part = parts_.emplace_back();
    if (const TimeZone* zone = zoneOf(leaf)) part.arguments.emplace(RowSelector(argumentsOf(leaf), *zone), leaf.label);
    if (part.arguments) part.arguments->obey(folder.interrupt());
    hasArguments_ = hasArguments_ || part.arguments;
  }
  const auto takesOneField = [](const ReducePlan::Leaf& leaf) { return leaf.source.size() == 1; };
  splitsObjects_ = maySplit && !hasArguments_ && std::ranges::all_of(plan.leaves(), takesOneField);
  for (size_t leaf = 0; splitsObjects_ && leaf < parts_.size(); ++leaf) {
    parts_[leaf].name = plan.leaves()[leaf].source[0].name;
  }
  if (splitsObjects_) splitColumns_.resize(Batch::kMostRows * (parts_.size() + 1));
}

std::span<const detail::EmitRoom::Column> ValueFeeder::columnsFor(Value object) {
  constexpr size_t kMostColumns = 16;
  if (object.size() > kMostColumns) return {};
  names_.reset();
  columns_.clear();
  lackingLeaves_.clear();
  Value* const untaken = &splitColumns_[parts_.size() * Batch::kMostRows];
  for (const Field& field : object.fields()) columns_.push_back({names_.copy(field.name), untaken});
  for (size_t leaf = 0; leaf < parts_.size(); ++leaf) {
    const auto column = std::ranges::find(columns_, parts_[leaf].name->text(), &detail::EmitRoom::Column::name);
    if (column == columns_.end()) {
      lackingLeaves_.push_back(leaf);
    } else if (std::exchange(column->values, &splitColumns_[leaf * Batch::kMostRows]) != untaken) {
      return {};
    }
  }
  return columns_;
}

void ValueFeeder::finishSplits(size_t first, std::span<const Value> values) {
  const auto objects = static_cast<size_t>(std::ranges::count_if(values, [](Value each) { return each.isObject(); }));
  if (objects == 0) return;
  splits_ += objects;
  for (const size_t leaf : lackingLeaves_) {
    parts_[leaf].lacked = true;
    std::fill_n(&splitColumns_[leaf * Batch::kMostRows + first], values.size(), noSuchField());
  }
}

ValueColumn ValueFeeder::splitFields(size_t leaf, ValueColumn values, size_t count) {
  Part& part = parts_[leaf];
  Value* const column = &splitColumns_[leaf * Batch::kMostRows];
  if (part.found && splits_ == count) return {column};
  size_t lacking = 0;
  size_t nulls = 0;
  for (size_t emit = 0; emit < count; ++emit) {
    if (!values[emit].isObject()) column[emit] = asItIs(plan_.leaves()[leaf], values[emit]);
    lacking += isNoSuchField(column[emit]) ? 1 : 0;
    nulls += values[emit].isNull() && !isNoSuchField(column[emit]) ? 1 : 0;
  }
  part.lacked = part.lacked || lacking != 0;
  part.found = part.found || lacking + nulls != count;
  return {column};
}

ValueColumn ValueFeeder::fieldsOf(size_t leaf, ValueColumn values, size_t count, const Batch::Row* emits) {
  const ReducePlan::Leaf& plan = plan_.leaves()[leaf];
  if (plan.source.empty() && emits == nullptr) return values;
  Part& part = parts_[leaf];
  for (size_t row = 0; row < count; ++row) {
    const size_t emit = emits != nullptr ? emits[row] : row;
    const Value value = values[emit];
    column_[row] = plan.source.empty() ? value : value.isObject() ? fieldAt(value, plan.source) : asItIs(plan, value);
    part.lacked = part.lacked || isNoSuchField(column_[row]);
    part.found = part.found || !(isNoSuchField(column_[row]) || value.isNull());
  }
  return {column_.data()};
}

void ValueFeeder::feed(ValueColumn values, ValueColumn subjects) {
  const size_t count = folder_.size();
  hasFed_ = true;
  for (size_t row = 0; hasArguments_ && row < count; ++row) subjects_[row].value = subjects[row];
  const Batch batch{&RowLayout::whole(), subjects_.data(), folder_.marks(), folder_.locator(), Batch::firstRows(count)};
  for (size_t leaf = 0; leaf < parts_.size(); ++leaf) {
    const ReducePlan::Leaf& plan = plan_.leaves()[leaf];
    if (!parts_[leaf].arguments) {
      folder_.feed(leaf,
                   {count, splitsObjects_ ? splitFields(leaf, values, count) : fieldsOf(leaf, values, count, nullptr)});
      continue;
    }
    parts_[leaf].arguments->select(batch, [&](const PlacedSelector::Rows& rows) {
      const ValueColumn own = plan.reduce->arguments != nullptr ? rows.column(plan.pivot != nullptr ? 1 : 0)
                                                                : fieldsOf(leaf, values, rows.count, rows.sources);
      folder_.feed(leaf, {rows.count, own, rows.column(0), rows.sources});
    });
  }
  splits_ = 0;
}

void ValueFeeder::report(Findings& findings) const {
  for (size_t leaf = 0; leaf < parts_.size(); ++leaf) {
    const ReducePlan::Leaf& plan = plan_.leaves()[leaf];
    const Part& part = parts_[leaf];
    if (part.arguments && hasFed_) part.arguments->report(findings, "reduce");
    if (plan.source.empty() || (plan.reduce->countsEmits && !plan.countsField)) continue;
    const auto dialect = plan.countsField ? Findings::Dialect::CountedField : Findings::Dialect::Field;
    findings.report({.optionName = "", .dialect = dialect, .path = dottedPath(plan.source)}, part.lacked, part.found);
  }
}

}  // namespace mapfold
