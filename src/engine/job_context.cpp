#include "engine/job_context.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "value/path_names.hpp"

namespace mapfold {
namespace {

constexpr size_t kMostKnownPaths = 300;

void collect(Value value, const std::string& prefix, std::vector<std::string>& paths) {
  const auto add = [&](const std::string& path, Value inner) {
    if (paths.size() >= kMostKnownPaths) return;
    if (std::ranges::find(paths, path) == paths.end()) paths.push_back(path);
    collect(inner, path, paths);
  };
  if (value[0].isObject()) add(prefix + "[]", value[0]);
  if (!value.isObject()) return;
  for (const Field& field : value.fields().first(std::min(value.size(), kMostKnownPaths))) {
    std::string path = prefix;
    appendPathStep(path, shortened(field.name));
    add(path, field.value);
  }
}

std::string adviceFor(std::string path, const std::vector<std::string>& known) {
  if (path.starts_with("this.")) path.erase(0, path.find('.') + 1);
  for (const std::string& candidate : known) {
    if (!candidate.ends_with("[]." + path)) continue;
    const std::string array = candidate.substr(0, candidate.size() - path.size() - 3);
    if (array.find("[]") != std::string::npos) continue;
    return concat(". It is in the elements of ", array, ": if those are the documents, give --records ", array,
                  "; or write ", candidate);
  }
  if (const std::string nearest = didYouMean(path, known); !nearest.empty()) return nearest;
  for (const std::string& candidate : known) {
    if (candidate.ends_with("." + path)) return concat("; did you mean ", candidate, "?");
  }
  const auto array =
      std::ranges::find_if(known, [](const std::string& candidate) { return candidate.ends_with("[]"); });
  return concat(". --map 'fields()' lists the paths",
                array == known.end() ? ""
                                     : concat(", --records ", array->substr(0, array->size() - 2),
                                              " reads that array's elements as the documents"),
                ", and coalesce(", path, ", null) allows a missing one");
}

void mergeFound(std::map<std::string, bool, std::less<>>& into, const std::map<std::string, bool, std::less<>>& from) {
  for (const auto& [name, found] : from) into[name] = into[name] || found;
}

}  // namespace

void collectPaths(Value document, std::vector<std::string>& paths) {
  if (document.isObject()) collect(document, "", paths);
}

void JobFacts::count(std::string_view counter, int64_t amount) {
  auto found = counters.find(counter);
  if (found == counters.end()) found = counters.emplace(counter, 0).first;
  if (__builtin_add_overflow(found->second, amount, &found->second))
    throw Error(concat("the counter ", counter, " overflows"));
}

void JobFacts::merge(const JobFacts& other) {
  input += other.input;
  emits += other.emits;
  keys += other.keys;
  for (const auto& [counter, amount] : other.counters) count(counter, amount);
  mergeFound(paths, other.paths);
  mergeFound(fields, other.fields);
  if (other.knownPathsTicket < knownPathsTicket) {
    knownPaths = other.knownPaths;
    knownPathsTicket = other.knownPathsTicket;
  }
}

void JobFacts::checkPaths() const {
  for (const auto& [path, found] : paths) {
    if (found || input == 0) continue;
    throw Error(concat("the path ", path,
                       input == 1 ? " is not in the one document" : concat(" is in none of the ", input, " documents"),
                       adviceFor(path, knownPaths)));
  }
  for (const auto& [field, found] : fields) {
    if (!found && emits != 0)
      throw Error(
          concat("reduce has the field ", field, ", which no emitted value has: use the same names in map and reduce"));
  }
}

}  // namespace mapfold
