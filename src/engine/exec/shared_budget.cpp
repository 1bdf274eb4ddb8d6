#include "engine/exec/shared_budget.hpp"

#include <algorithm>
#include <list>

#include <condition_variable>
#include <mutex>
#include "base/parallel.hpp"
#include "engine/exec/resources.hpp"
#include "mapfold/error.hpp"

namespace mapfold {

struct SharedBudget::State {
  static State& of(const SharedBudget& budget) { return *budget.state_; }

  explicit State(const Limits& whole) : limits(whole), freeThreads(whole.threads), freeMemory(whole.memory) {}

  void take(const BudgetShare& share, const Interrupt& interrupt) {
    constexpr std::chrono::milliseconds kBetweenChecks{10};
    std::unique_lock lock(mutex);
    const auto place = waiting.insert(waiting.end(), &share);
    const auto isFree = [&] {
      return place == waiting.begin() && share.threads <= freeThreads && share.memory <= freeMemory;
    };
    while (!isFree() && !interrupt.requested()) changed.wait_for(lock, kBetweenChecks);
    waiting.erase(place);
    changed.notify_all();
    interrupt.check();
    freeThreads -= share.threads;
    freeMemory -= share.memory;
  }

  void giveBack(const BudgetShare& share) {
    const std::lock_guard lock(mutex);
    freeThreads += share.threads;
    freeMemory += share.memory;
    changed.notify_all();
  }

  const Limits limits;
  std::mutex mutex;
  std::condition_variable changed;
  std::list<const BudgetShare*> waiting;
  unsigned freeThreads;
  uint64_t freeMemory;
};

SharedBudget::SharedBudget(const Limits& limits) {
  const uint64_t memory = memoryToUse(limits.memory);
  if (limits.jobs == 0) throw Error::usage("a shared budget needs room for 1 job at least");
  state_ = std::make_unique<State>(Limits{threadsToUse(limits.threads, memory), memory, limits.jobs});
}

SharedBudget::~SharedBudget() = default;

std::shared_ptr<const BudgetShare> takeShare(const Execution& execution, const Interrupt& interrupt) {
  if (execution.budget == nullptr) return nullptr;
  auto enclosing = std::static_pointer_cast<const BudgetShare>(enclosingWork.lock());
  if (enclosing != nullptr && enclosing->budget == execution.budget) return enclosing;

  SharedBudget::State& state = SharedBudget::State::of(*execution.budget);
  const auto [threads, memory, jobs] = state.limits;
  const BudgetShare wanted{execution.budget,
                           execution.threads != 0 ? std::min(execution.threads, threads) : std::max(threads / jobs, 1U),
                           execution.memory != 0 ? std::min(execution.memory, memory) : memory / jobs};
  state.take(wanted, interrupt);
  std::shared_ptr<const BudgetShare> share(new BudgetShare(wanted), [&state](const BudgetShare* held) {
    state.giveBack(*held);
    delete held;
  });
  if (enclosing == nullptr) enclosingWork = share;
  return share;
}

}  // namespace mapfold
