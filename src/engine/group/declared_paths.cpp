#include "engine/group/declared_paths.hpp"

#include "engine/group/feeders.hpp"

namespace mapfold {

DeclaredPaths::DeclaredPaths(const Map& map) {
  if (!map.paths) return;
  paths_ = PathSet();
  try {
    for (const std::string& path : *map.paths) {
      RowSelector selector(std::vector{parseSyntax(path)}, TimeZone());
      paths_.add(selector.paths());
      if (partsOf(map).checksPaths) sought_.push_back({std::move(selector)});
    }
  } catch (const Error& error) {
    throw Error::usage(concat(labelOf(map), " declares a path that cannot be read: ", error.what()));
  }
}

void DeclaredPaths::search(const Batch& batch) {
  for (auto& [selector, found] : sought_) {
    if (found) continue;
    bool reached = false;
    try {
      selector.select(batch, [&reached](const RowSelector::Rows& /*rows*/) { reached = true; });
    } catch (const Error&) {
      found = true;  // `[]` met something other than an array, which is for the functor to judge
      continue;
    }
    selector.reportPaths([&reached](std::string_view /*path*/, bool seen) { reached = reached && seen; });
    found = reached;
  }
}

void DeclaredPaths::report(Findings& findings) const {
  for (const Sought& each : sought_) {
    each.selector.reportPaths([&](std::string_view path, bool seen) {
      findings.report({.optionName = "", .path = std::string(path)}, true, seen || each.found);
    });
  }
}

}  // namespace mapfold
