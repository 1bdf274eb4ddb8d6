#include "pipeline/planner.hpp"

#include <algorithm>

#include "engine/stages/streaming_stages.hpp"

namespace mapfold::pipeline {
namespace {

using Kind = Part::Kind;

/// A watch whose findings have a number that no other plan of the run has.
class NumberedWatch final : public Stage {
 public:
  NumberedWatch(std::vector<Watch> watches, bool ofResults, size_t number)
      : watch_(watchStage(std::move(watches), ofResults)), number_(number) {}

  PathSet reads(const PathSet& wanted) const override { return watch_->reads(wanted); }
  std::unique_ptr<Source> open(Opening opening) const override {
    opening.number = number_;
    return watch_->open(std::move(opening));
  }

 private:
  std::shared_ptr<Stage> watch_;
  size_t number_;
};

/// One slice in place of two. False if it would keep nothing, which a slice cannot say.
bool joinSlices(Part& first, const Part& second) {
  if (first.limit != 0 && second.skip >= first.limit) return false;
  const uint64_t left = first.limit != 0 ? first.limit - second.skip : 0;
  first.limit = left == 0 || second.limit == 0 ? std::max(left, second.limit) : std::min(left, second.limit);
  first.skip += std::min(second.skip, UINT64_MAX - first.skip);
  return true;
}

}  // namespace

Checks::Checks(std::span<const Part> parts, std::vector<PathDemand> later) : Checks(parts.size()) {
  const auto drops = [](const Part& part) { return part.kind == Kind::Match || part.kind == Kind::Slice; };
  const auto firstToDrop = static_cast<size_t>(std::ranges::find_if(parts, drops) - parts.begin());
  for (size_t index = parts.size(); index-- > 0;) {
    const Part& part = parts[index];
    std::vector<PathDemand> before = part.demands;
    for (PathDemand& demand : later) {
      if (demand.path.empty()) continue;
      const Lead lead = part.trace ? part.trace(demand) : Lead::Before;
      if (lead == Lead::Unknown && firstToDrop < index) demand = {std::move(demand.path), true};
      if (lead != Lead::Elsewhere) (lead == Lead::Before ? before : points[index + 1]).push_back(std::move(demand));
    }
    later = std::move(before);
  }
  points[0] = std::move(later);
}

Checks checksOf(std::span<const Part> parts, const Setting& setting, std::vector<PathDemand> later) {
  return setting.checked && !setting.shared.terms.lenient ? Checks(parts, std::move(later)) : Checks(parts.size());
}

std::vector<Part> optimized(std::vector<Part> parts) {
  std::vector<Part> ordered;
  for (Part& part : parts) {
    auto place = ordered.end();
    const auto follows = [&](Kind kind) { return place != ordered.begin() && (place - 1)->kind == kind; };
    while ((part.kind == Kind::Match && follows(Kind::Sort)) || (part.kind == Kind::Slice && follows(Kind::OneToOne)))
      --place;
    if (part.kind == Kind::Slice && follows(Kind::Slice) && joinSlices(*(place - 1), part)) continue;
    ordered.insert(place, std::move(part));
  }
  return ordered;
}

Plan planOf(std::span<const Part> parts, const Checks& checks, Shared& shared) {
  Plan plan;
  for (size_t index = 0; index <= parts.size(); ++index) {
    std::vector<Watch> watches;
    addWatches(watches, checks.points[index], "--pipeline", Findings::Dialect::Filter);
    if (!watches.empty())
      plan.add(std::make_shared<NumberedWatch>(std::move(watches), index != 0, shared.nextFindings++));
    if (index == parts.size()) break;
    const Part& part = parts[index];
    if (part.kind == Kind::Slice) {
      plan.slice(part.skip, part.limit);
      continue;
    }
    if (!shared.scripts.empty()) plan.add(shared.scripts.holdingStage());
    plan.add(part.stage);
  }
  return plan;
}

size_t holdersOf(std::span<const Part> parts) {
  size_t own = 0;
  size_t inner = 0;
  for (const Part& part : parts) {
    own += part.stage != nullptr && part.stage->holds() ? 1 : 0;
    inner += part.innerHolders;
  }
  return std::min<size_t>(own, 2) + inner;
}

}  // namespace mapfold::pipeline
