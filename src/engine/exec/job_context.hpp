#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "engine/checks/findings.hpp"
#include "mapfold/map.hpp"
#include "mapfold/skipped.hpp"

namespace mapfold {

/// What a job learns besides its results. Each worker has its own, and they add up.
struct JobFacts {
  /// Documents that the plan's sources gave, and those that reached map.
  uint64_t read = 0;
  uint64_t input = 0;
  uint64_t emits = 0;
  uint64_t keys = 0;
  /// Documents that the plan wrote.
  uint64_t output = 0;
  /// Some group has a key that sorts otherwise than it compares, as an array does.
  bool oddKeys = false;
  std::map<std::string, int64_t, std::less<>> counters{};
  Skipped skipped{};
  /// By the number of the stage.
  std::map<size_t, Findings> findings{};

  void count(std::string_view counter, int64_t amount);
  /// The other's skipped lines come after these.
  void merge(const JobFacts& other);
  /// Throws if every line was skipped, or for a slip in the findings.
  void judge(bool inParts = false) const;

  /// All but `output`.
  void save(Buffer& out) const;
  static JobFacts load(ByteReader& in);
};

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
