#include "engine/exec/job_context.hpp"

#include "base/option_names.hpp"
#include "base/text.hpp"

namespace mapfold {

void JobFacts::count(std::string_view counter, int64_t amount) {
  auto found = counters.find(counter);
  if (found == counters.end()) found = counters.emplace(counter, 0).first;
  if (__builtin_add_overflow(found->second, amount, &found->second))
    throw Error(concat("the counter ", counter, " overflows"));
}

void JobFacts::merge(const JobFacts& other) {
  read += other.read;
  input += other.input;
  emits += other.emits;
  keys += other.keys;
  oddKeys = oddKeys || other.oddKeys;
  for (const auto& [counter, amount] : other.counters) count(counter, amount);
  skipped.count += other.skipped.count;
  for (const std::string& line : other.skipped.first) {
    if (skipped.first.size() < Skipped::kShown) skipped.first.push_back(line);
  }
  for (const auto& [stage, each] : other.findings) findings[stage].merge(each);
}

void JobFacts::judge(bool inParts) const {
  if (read == 0 && skipped.count != 0) {
    throw Error(concat(option("--skip-bad"), " passed over every line, so there is no answer. The first was ",
                       skipped.first.at(0)));
  }
  for (const auto& [stage, each] : findings) {
    if (const std::string slip = each.firstSlip(inParts, emits == 0); !slip.empty()) throw Error(slip);
  }
}

}  // namespace mapfold
