#include "value/path.hpp"

#include <algorithm>

#include "value/path_names.hpp"

namespace mapfold {

Path splitPath(std::string_view text) {
  const std::vector<std::string_view> names = split(text, '.');
  return Path(names.begin(), names.end());
}

std::string dottedPath(PathView path) {
  std::string text;
  for (const PathStep& step : path) text += concat(&step == path.data() ? "" : ".", step.name.text());
  return text;
}

Value Value::at(std::string_view path) const {
  for (Value value = *this;;) {
    const size_t dot = path.find('.');
    const std::string_view step = path.substr(0, dot);
    value = value.isArray() ? value[arrayIndex(step).value_or(SIZE_MAX)] : value[step];
    if (dot == std::string_view::npos) return value;
    path.remove_prefix(dot + 1);
  }
}

std::vector<std::string> PathSet::spelt() const {
  if (all_) return {"this"};
  std::vector<std::string> list;
  const auto addUnder = [&list](const auto& self, const PathSet& paths, const std::string& above) -> void {
    if (paths.all_) list.push_back(above);
    for (const Branch& each : paths.branches_) {
      std::string path = above;
      appendPathStep(path, each.name);
      self(self, each.inner, path);
    }
  };
  addUnder(addUnder, *this, "");
  return list;
}

PathSet PathSet::all() {
  PathSet paths;
  paths.all_ = true;
  return paths;
}

PathSet& PathSet::branch(const std::string& name) {
  auto place = std::ranges::lower_bound(branches_, name, {}, &Branch::name);
  if (place == branches_.end() || place->name != name) place = branches_.insert(place, {name, {}});
  return place->inner;
}

void PathSet::add(PathView path) {
  // Each step costs a slot in every row, and a level of recursion in whatever walks the tree.
  constexpr size_t kDeepest = 16;
  PathSet* node = this;
  for (const PathStep& step : path.first(std::min(path.size(), kDeepest))) {
    if (!node->all_) node = &node->branch(step.name.text());
  }
  *node = all();
}

void PathSet::add(const PathSet& other) {
  if (other.all_) *this = all();
  if (all_) return;
  for (const Branch& each : other.branches_) branch(each.name).add(each.inner);
}

bool PathSet::operator==(const PathSet& other) const { return all_ == other.all_ && branches_ == other.branches_; }

}  // namespace mapfold
