#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/mixing.hpp"
#include "query/mongo/expr.hpp"

namespace mapfold::pipeline {

/// The chance in one job. Each *site*, such as one `$rand`, has numbers of its own, so that they do not depend on how
/// the rows fall into batches. A site is known by an address in the stages, since a lookup's are parsed many times.
class Chance {
 public:
  explicit Chance(const std::function<uint64_t()>& seed) : askSeed_(seed) {}

  /// The first site has the job's own.
  uint64_t seedOf(const void* site) { return siteAt(site).seed; }
  /// They go to documents in turn, so the job has to run in order, on one thread.
  Draws drawsOf(const void* site) {
    ++uses_;
    return [&own = siteAt(site)] {
      return static_cast<double>(mixedBits(mixedBits(~own.seed) + ++own.drawn * kGoldenRatio) >> 11) * 0x1p-53;
    };
  }
  /// Grows with each call of `drawsOf`.
  size_t uses() const { return uses_; }

 private:
  static constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

  struct Site {
    uint64_t seed;
    uint64_t drawn = 0;
  };

  Site& siteAt(const void* site) {
    if (!seed_) seed_ = askSeed_ ? askSeed_() : 0;
    return sites_.try_emplace(site, Site{*seed_ + sites_.size() * kGoldenRatio}).first->second;
  }

  const std::function<uint64_t()>& askSeed_;
  std::optional<uint64_t> seed_;
  std::map<const void*, Site> sites_;
  size_t uses_ = 0;
};

}  // namespace mapfold::pipeline
