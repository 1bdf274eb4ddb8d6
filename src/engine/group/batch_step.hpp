#pragma once

#include <algorithm>
#include <exception>
#include <functional>
#include <string>

#include "engine/group/batch_function.hpp"
#include "value/failure.hpp"

namespace mapfold {

/// Runs a `BatchFunction` on many keys. Results and the failure come out as if it had been called for each in turn.
class BatchStep {
 public:
  using Call = BatchFunction::Call;
  /// Gets keys with their results as inputs, which last until it returns. False if it wants no more.
  using Next = std::function<bool(std::span<const Call>)>;

  /// `label` must outlive it. `skipsSingles`: an input that has one element has that as its result.
  BatchStep(BatchFunction& function, const std::string& label, bool skipsSingles)
      : function_(function), label_(label), skipsSingles_(skipsSingles) {}

  /// False once `next` has given that.
  bool run(std::span<const Call> calls, const Next& next) {
    while (!calls.empty()) {
      const std::exception_ptr failure = callSome(calls);
      done_.clear();
      size_t taken = 0;
      for (const Call& call : calls) {
        if (!skips(call) && taken == results_.size()) break;
        done_.push_back({call.key, skips(call) ? call.input[0] : results_[taken++]});
      }
      if (!next(done_)) return false;
      try {
        if (failure != nullptr) std::rethrow_exception(failure);
      } catch (...) {
        rethrowAt(placeOfKey(calls[std::min(done_.size(), calls.size() - 1)].key), label_);
      }
      calls = calls.subspan(done_.size());
    }
    return true;
  }

 private:
  bool skips(const Call& call) const { return skipsSingles_ && call.input.size() == 1; }

  std::exception_ptr callSome(std::span<const Call> calls) {
    arena_.reset();
    results_.clear();
    due_.clear();
    std::ranges::remove_copy_if(calls, std::back_inserter(due_), [this](const Call& call) { return skips(call); });
    try {
      if (!due_.empty()) function_.callSome(due_, arena_, results_);
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  BatchFunction& function_;
  const std::string& label_;
  const bool skipsSingles_;
  Arena arena_;
  std::vector<Call> due_;
  std::vector<Value> results_;
  std::vector<Call> done_;
};

}  // namespace mapfold
