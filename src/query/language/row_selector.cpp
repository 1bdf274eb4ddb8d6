#include "query/language/row_selector.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "query/language/selection_plan.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

template <class Visit>
void forEachElement(const SelectionPlan::Level& loop, Value container, Visit visit) {
  if (container.isNull()) return;
  if (!loop.ofObject) {
    // As in MongoDB's $unwind, a value that is no array is one element.
    for (const Value element : container.isArray() ? container.elements() : std::span(&container, 1)) visit(element);
  } else if (container.isObject()) {
    for (const Field& field : container.fields()) visit(field.value);
  } else {
    const std::string text = printable(shortened(loop.text));
    throw Error(concat(text, ".* needs an object, found ", describe(container),
                       container.isArray() ? concat(": write ", text, "[] for each element") : ""));
  }
}

}  // namespace

struct RowSelector::Level {
  /// Grows to what is needed, so a selector of single documents stays small.
  Value* reserve(size_t values) {
    if (table.size() < values) table.resize(values);
    return table.data();
  }

  std::vector<Value> table;
  std::array<Batch::Row, Batch::kMostRows> sources{};
  Arena arena;
  std::vector<const SelectionPlan::Probe*> openProbes;
  std::optional<RowSelector> condition;
};

RowSelector::RowSelector(std::span<const Syntax> arguments, const TimeZone& zone)
    : RowSelector(SelectionPlan::ofArguments(arguments, zone)) {}

RowSelector::RowSelector(std::shared_ptr<const SelectionPlan> plan)
    : plan_(std::move(plan)), levels_(plan_->levels.size()), sightings_(plan_->required.size()) {
  for (size_t depth = 0; depth < levels_.size(); ++depth) {
    const SelectionPlan::Level& planned = plan_->levels[depth];
    if (planned.condition != nullptr) levels_[depth].condition.emplace(planned.condition);
    for (const SelectionPlan::Probe& each : planned.probes) levels_[depth].openProbes.push_back(&each);
  }
  for (const SelectionPlan::Inner& inner : plan_->inner) inner_.emplace_back(inner.plan);
}

RowSelector::RowSelector(const RowSelector& other) : RowSelector(other.plan_) { obey(other.interrupt_); }
RowSelector::RowSelector(RowSelector&& other) noexcept = default;
RowSelector::~RowSelector() = default;

RowSelector& RowSelector::operator=(RowSelector other) noexcept {
  plan_.swap(other.plan_);
  levels_.swap(other.levels_);
  sightings_.swap(other.sightings_);
  inner_.swap(other.inner_);
  interrupt_ = other.interrupt_;
  return *this;
}

void RowSelector::obey(const Interrupt* interrupt) {
  interrupt_ = interrupt;
  for (RowSelector& inner : inner_) inner.obey(interrupt);
  for (Level& level : levels_) {
    if (level.condition) level.condition->obey(interrupt);
  }
}

PathSet RowSelector::paths() const { return plan_->paths; }

size_t RowSelector::loopCount() const { return levels_.size() - 1; }

void RowSelector::select(const Batch& batch, const Visit& visit) {
  levels_[0].reserve(batch.rows.size() * plan_->variableCount);
  if (!batch.rows.empty()) run(0, batch.rows.size(), batch, batch.rows.data(), visit);
}

void RowSelector::select(const Document& document, const Visit& visit) {
  struct Borrowed final : Locator {
    explicit Borrowed(const Document& source) : document(source) {}
    Place locate(uint64_t /*mark*/) const override { return document.place(); }
    const Document& document;
  };
  const Borrowed locator(document);
  const Field whole("", document);
  const uint64_t mark = document.mark();
  select({&RowLayout::whole(), &whole, &mark, &locator, Batch::firstRows(1)}, visit);
}

std::span<const Value> RowSelector::selectOne(const Document& document) {
  Level& level = levels_[0];
  if (!level.openProbes.empty()) probe(0, document);
  level.arena.reset();
  Value* variables = level.reserve(plan_->variableCount);
  const Scope scope{document, level.arena, variables, sightings_.data(), inner_.data()};
  for (const auto& [expression, to] : plan_->levels[0].computations) variables[to] = expression(scope);
  return {variables, plan_->argumentCount};
}

void RowSelector::run(size_t depth, size_t count, const Batch& batch, const Batch::Row* sources, const Visit& visit) {
  const SelectionPlan::Level& planned = plan_->levels[depth];
  Level& level = levels_[depth];
  const size_t stride = plan_->variableCount;
  Value* variables = level.table.data();
  for (size_t row = 0; row < count && !level.openProbes.empty(); ++row) {
    probe(depth, depth == 0 ? batch.slot(sources[row], 0) : variables[row * stride + planned.element]);
  }
  level.arena.reset();
  const ScopeTable table{batch, sources, level.arena, variables, stride, sightings_.data(), inner_.data()};
  for (const auto& [expression, to] : planned.computations) {
    expression.fill(table, Batch::firstRows(count), {variables + to, stride});
  }
  const Rows rows{count, variables, stride, sources};
  if (depth == loopCount()) {
    visit(rows);
  } else {
    loop(depth + 1, rows, batch, visit);
  }
}

void RowSelector::loop(size_t depth, const Rows& outer, const Batch& batch, const Visit& visit) {
  const SelectionPlan::Level& planned = plan_->levels[depth];
  Level& level = levels_[depth];
  if (interrupt_ != nullptr) interrupt_->check();
  Value* table = level.reserve(Batch::kMostRows * outer.stride);
  size_t count = 0;
  for (size_t row = 0; row < outer.count; ++row) {
    const Value* variables = outer.values + row * outer.stride;
    const Batch::Row source = outer.sources[row];
    bool added = false;
    const auto add = [&](Value element) {
      Value* inner = table + count * outer.stride;
      std::copy_n(variables, outer.stride, inner);
      inner[planned.element] = element;
      level.sources[count] = source;
      added = true;
      if (++count == Batch::kMostRows) run(depth, std::exchange(count, 0), batch, level.sources.data(), visit);
    };
    forEachElement(planned, variables[planned.container], [&](Value element) {
      if (!level.condition || level.condition->holdsFor({element, batch.locator, batch.marks[source]})) add(element);
    });
    if (!added && planned.keepsEmpty) add({});
  }
  if (count != 0) run(depth, count, batch, level.sources.data(), visit);
}

void RowSelector::probe(size_t depth, Value start) {
  if (!start.exists()) return;
  std::erase_if(levels_[depth].openProbes, [&](const SelectionPlan::Probe* each) {
    const PathView path = each->path;
    const bool found = valueAt(start, path).exists();
    if (found && !each->trap.empty()) throw Error(each->trap);
    if (found || each->optionalSteps == 0 || !valueAt(start, path.first(each->optionalSteps)).isNull()) {
      sightings_[each->sighting] = found ? Sighting::Found : Sighting::Absent;
    }
    return found;
  });
}

bool RowSelector::holdsFor(const Document& document) {
  if (loopCount() == 0) return isTrue(selectOne(document)[0]);
  bool holds = false;
  select(document, [&](const Rows& rows) {
    for (size_t row = 0; row < rows.count; ++row) holds = holds || isTrue(rows.column(0)[row]);
  });
  return holds;
}

void RowSelector::reportPaths(const PathReport& report) const {
  for (size_t i = 0; i < sightings_.size(); ++i) {
    const std::string& text = plan_->required[i];
    if (!text.empty() && sightings_[i] != Sighting::Untried) report(text, sightings_[i] == Sighting::Found);
  }
  for (size_t i = 0; i < inner_.size(); ++i) {
    if (!plan_->inner[i].required) continue;
    inner_[i].reportPaths(
        [&](std::string_view text, bool found) { report(concat(plan_->inner[i].prefix, text), found); });
  }
  for (size_t depth = 1; depth < levels_.size(); ++depth) {
    if (const auto& condition = levels_[depth].condition) {
      condition->reportPaths(
          [&](std::string_view text, bool found) { report(concat(plan_->levels[depth].text, "[].", text), found); });
    }
  }
}

}  // namespace mapfold
