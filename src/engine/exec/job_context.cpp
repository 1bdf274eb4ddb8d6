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
    throw Error(concat(option("ReadOptions::skipBad"), " passed over every line, so there is no answer. The first was ",
                       skipped.first.at(0)));
  }
  for (const auto& [stage, each] : findings) {
    if (const std::optional<Error> slip = each.firstSlip(inParts, emits == 0)) throw Error(*slip);
  }
}

void JobFacts::save(Buffer& out) const {
  for (const uint64_t number : {read, input, emits, keys, skipped.count, uint64_t{oddKeys}, skipped.first.size()})
    out.appendVarint(number);
  for (const std::string& line : skipped.first) out.appendSized(line);
  out.appendVarint(counters.size());
  for (const auto& [name, amount] : counters) {
    out.appendSized(name);
    out.appendRaw(amount);
  }
  out.appendVarint(findings.size());
  for (const auto& [stage, each] : findings) {
    out.appendVarint(stage);
    each.save(out);
    out.appendSized(each.title);
    out.push(each.ofResults ? 1 : 0);
  }
}

JobFacts JobFacts::load(ByteReader& in) {
  JobFacts facts;
  for (uint64_t* number : {&facts.read, &facts.input, &facts.emits, &facts.keys, &facts.skipped.count})
    *number = in.varint();
  facts.oddKeys = in.varint() != 0;
  for (uint64_t count = in.varint(); count > 0; --count) facts.skipped.first.emplace_back(in.sized());
  for (uint64_t count = in.varint(); count > 0; --count) {
    const std::string_view name = in.sized();
    facts.count(name, in.raw<int64_t>());
  }
  for (uint64_t count = in.varint(); count > 0; --count) {
    Findings& each = facts.findings[in.varint()];
    each = Findings::load(in);
    each.title = in.sized();
    each.ofResults = in.raw<char>() != 0;
  }
  return facts;
}

}  // namespace mapfold
