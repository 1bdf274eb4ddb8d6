#include "engine/plan/properties.hpp"

#include <algorithm>

#include "engine/stages/reshaping.hpp"

namespace mapfold {
namespace {

/// A path inside an object tells whether that is there.
PathSet pathsWatchedBy(const op::Check& check) {
  PathSet paths;
  for (const Watch& watch : check.watches) {
    const Path& path = watch.demand.path;
    const auto isInside = [&](const Watch& other) {
      return other.demand.path.size() > path.size() && commonSteps(other.demand.path, path) == path.size();
    };
    if (watch.demand.types != 0 || std::ranges::none_of(check.watches, isInside)) paths.add(path);
  }
  return paths;
}

Lead traceUnnested(const op::Unnest& unnest, PathDemand& demand) {
  const auto overlaps = [&](const Path& other) {
    return !other.empty() && commonSteps(demand.path, other) == std::min(demand.path.size(), other.size());
  };
  if (overlaps(unnest.index)) return madeHere(demand);
  // The elements of elements show only now.
  const bool mayBeNested =
      std::ranges::any_of(demand.path, &PathStep::isIndex) || (demand.types & typeBit(Type::Array)) != 0;
  return mayBeNested && overlaps(unnest.path) ? Lead::Unknown : Lead::Before;
}

Lead traceGrouped(const op::Group& group, PathDemand& demand) {
  const Value origin = demand.path[0].fieldOf(group.origins);
  if (!origin.exists()) return Lead::Here;
  const bool picksValue = demand.path[0].name.text() != "_id" && demand.path.size() > 1 && demand.path[1].isIndex();
  return picksValue ? Lead::Unknown : traceInto(origin, 1, demand);
}

Lead traceWindowed(const op::Window& window, PathDemand& demand) {
  if (window.setter) return window.setter->trace(demand);
  if (window.wraps()) {
    const bool isOfRow = demand.path[0].name.text() == Windowing::kRow;
    demand.path.erase(demand.path.begin(), isOfRow ? demand.path.begin() + 1 : demand.path.end());
  }
  return Lead::Before;
}

Lead traceBucketed(PathDemand& demand) {
  if (demand.path[0].name.text() != op::Bucket::kKey) return Lead::Before;
  return demand.path.size() == 1 ? madeHere(demand) : Lead::Here;
}

Lead traceLookedUp(const Path& as, PathDemand& demand) {
  const size_t common = commonSteps(demand.path, as);
  if (common == demand.path.size()) return madeHere(demand);
  if (common < as.size()) return Lead::Before;
  const size_t outer = common + (demand.path[common].isIndex() ? 1 : 0);
  demand.path.erase(demand.path.begin(), demand.path.begin() + static_cast<ptrdiff_t>(outer));
  return Lead::InBranch;
}

}  // namespace

PathSet pathsOfSide(const op::Join& join, bool ofLeft, const PathSet& wanted) {
  PathSet paths = (ofLeft ? join.left : join.right).key.paths();
  const PathSet* inner = wantedOf(wanted, Path{PathStep("value"), PathStep(ofLeft ? "left" : "right")});
  if (join.gives != op::Join::Gives::Pairs) inner = ofLeft ? &wanted : nullptr;
  if (inner != nullptr) paths.add(*inner);
  return paths;
}

PathSet pathsReadBy(const Node& node) {
  const PathSet& wanted = node.wanted.paths;
  PathSet paths = keepsDocuments(node) ? wanted : PathSet();
  const auto unnested = [&](const op::Unnest& unnest) {
    paths = wanted;
    const PathSet* inner = wantedOf(wanted, unnest.path);
    if (inner == nullptr || inner->isAll()) paths.add(unnest.path);
  };
  const Cases ofShape{[&](const Projection& projection) { return projection.reads(wanted); },
                      [](const RowSelector& selector) { return selector.paths(); }};
  std::visit(Cases{[&](const op::Check& check) { paths.add(pathsWatchedBy(check)); },
                   [&](const op::Filter& filter) {
                     std::visit([&](const auto& condition) { paths.add(condition.paths()); }, filter.condition);
                   },
                   [&](const op::Project& project) { paths = std::visit(ofShape, project.shape); }, unnested,
                   [&](const op::Group& group) { paths = group.grouping->paths(); },
                   [&](const op::Sort& sort) { paths.add(sort.ordering.paths); }, [](const op::Slice&) {},
                   [](const op::Sample&) {},
                   [&](const op::Window& window) { (paths = window.passesOn(wanted)).add(window.paths); },
                   [&](const op::Bucket&) { (paths = wanted).add(node.branches[0].scan.paths); },
                   [&](const op::Join& join) { paths = pathsOfSide(join, true, wanted); },
                   [&](const op::Lookup& lookup) { (paths = wanted).add(lookup.paths); },
                   [&](const op::Union&) { paths = wanted; },
                   [&](const op::Facet&) {
                     for (const Plan& branch : node.branches) paths.add(branch.scan.paths);
                   }},
             node.operation);
  return paths;
}

Lead trace(const Node& node, PathDemand& demand) {
  return std::visit(
      Cases{[&](const op::Project& project) {
              const auto* projection = std::get_if<Projection>(&project.shape);
              return projection != nullptr ? projection->trace(demand) : Lead::Here;
            },
            [&](const op::Unnest& unnest) { return traceUnnested(unnest, demand); },
            [&](const op::Group& group) { return traceGrouped(group, demand); },
            [&](const op::Window& window) { return traceWindowed(window, demand); },
            [&](const op::Bucket&) { return traceBucketed(demand); },
            [](const op::Join& join) { return join.gives == op::Join::Gives::Pairs ? Lead::Here : Lead::Before; },
            [&](const op::Lookup& lookup) { return traceLookedUp(lookup.rules.as, demand); },
            [](const op::Union&) { return Lead::Unknown; },
            [&](const op::Facet& facet) {
              return std::ranges::count(facet.names, demand.path[0].name.text()) != 0 ? madeHere(demand) : Lead::Here;
            },
            [&](const auto&) { return keepsDocuments(node) ? Lead::Before : Lead::Here; }},
      node.operation);
}

bool holds(const Node& node) {
  if (const auto* join = node.as<op::Join>()) return join->table == op::Join::Table::None;
  return node.is<op::Group>() || node.is<op::Sort>() || node.is<op::Sample>() || node.is<op::Window>() ||
         node.is<op::Bucket>() || node.is<op::Facet>();
}

/// A user's map is not trusted to: it may keep something from one document to the next.
bool ignoresOrder(const Grouping& grouping) {
  const Functors& functors = grouping.functors();
  return !partsOf(functors.map).make && !functors.serial() && !grouping.plan().ordered();
}

bool isOneToOne(const Node& node) {
  if (const auto* lookup = node.as<op::Lookup>()) return !lookup->rules.mayCut;
  const auto* project = node.as<op::Project>();
  return project != nullptr && std::holds_alternative<Projection>(project->shape);
}

size_t holdersOf(const Plan& plan) {
  size_t inBranches = 0;
  for (const Node& node : plan.nodes) {
    size_t most = 0;
    // A lookup's further stages have their worker's memory.
    for (const Plan& branch : std::span(node.branches).first(node.is<op::Lookup>() ? 1 : node.branches.size()))
      most = std::max(most, holdersOf(branch));
    inBranches += most;
  }
  // A stage lets go of its input once it has read it.
  return std::min<size_t>(static_cast<size_t>(std::ranges::count_if(plan.nodes, holds)), 2) + inBranches;
}

size_t lookupsOf(const Plan& plan) {
  size_t count = 0;
  for (const Node& node : plan.nodes) {
    count += node.is<op::Lookup>() || (node.is<op::Join>() && !holds(node)) ? 1 : 0;
    for (const Plan& branch : node.branches) count += lookupsOf(branch);
  }
  return count;
}

}  // namespace mapfold
