#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "mapfold/map.hpp"
#include "mapfold/skipped.hpp"

namespace mapfold {

/// What a job learns besides its results. Each worker has its own, and they add up.
struct JobFacts {
  uint64_t input = 0;
  uint64_t emits = 0;
  uint64_t keys = 0;
  std::map<std::string, int64_t, std::less<>> counters;
  Skipped skipped;
  /// The paths that map needs, and the fields that reduce needs: whether each was found.
  std::map<std::string, bool, std::less<>> paths;
  std::map<std::string, bool, std::less<>> fields;
  /// Paths of the first documents, for suggestions. One that holds an array of objects is there with `[]` too.
  std::vector<std::string> knownPaths;
  uint64_t knownPathsTicket = UINT64_MAX;

  void count(std::string_view counter, int64_t amount);
  void merge(const JobFacts& other);
  /// Throws if documents were mapped and a path was in none of them, or a field in no emitted value.
  void checkPaths() const;
};

/// Adds the paths of a document, up to a modest number.
void collectPaths(Value document, std::vector<std::string>& paths);

/// A `Context` or an `Emitter` that counts into its own facts.
template <class Base>
class CountingContext : public Base {
 public:
  explicit CountingContext(Value scope) : scope_(scope) {}
  virtual ~CountingContext() = default;

  void count(std::string_view counter, int64_t amount) final { facts.count(counter, amount); }
  Value scope() const final { return scope_; }

  JobFacts facts;

 private:
  Value scope_;
};

}  // namespace mapfold
