#include "engine/stages/side_keys.hpp"

#include "base/option_names.hpp"
#include "engine/stages/reshaping.hpp"
#include "value/key.hpp"

namespace mapfold {

SideKeys::SideKeys(const JoinRules& rules, JoinCheck::Side side, JoinCheck& check, size_t number)
    : own(side == JoinCheck::Left ? rules.left : rules.right),
      rules_(rules),
      side_(side),
      check_(check),
      findingsNumber_(side == JoinCheck::Left ? number : SIZE_MAX - number),
      selector_(own.key, option("JoinOptions::on")),
      types_(own.keyParts) {}

void SideKeys::finish(JobFacts& facts) {
  facts.input += findings_.documents;
  findings_.title = side_ == JoinCheck::Left ? "left side" : "right side";
  selector_.report(findings_);
  facts.findings[findingsNumber_] = std::move(findings_);
  check_.add(side_, types_);
}

[[gnu::always_inline]] inline void SideKeys::add(Value key, size_t row, const std::function<void()>& use) {
  const bool canMatch = rules_.canMatch(key);
  if (!canMatch && !own.keepsUnmatched) return;
  if (canMatch) types_.add(key);
  const size_t index = count_++;
  rows_[index] = static_cast<Batch::Row>(row);
  canMatch_[index] = canMatch;
  appendKey(bytes_, key.isNull() ? Value(nullptr) : key);
  ends_[index + 1] = bytes_.size();
  constexpr size_t kMostBytes = 256 << 10;
  if (index + 1 == Batch::kMostRows || bytes_.size() > kMostBytes) flush(use);
}

void SideKeys::flush(const std::function<void()>& use) {
  if (count_ != 0) use();
  count_ = 0;
  bytes_.clear();
}

void SideKeys::forEach(const Batch& batch, const std::function<void()>& use) {
  findings_.documents += batch.rows.size();
  count_ = 0;
  bytes_.clear();
  auto keyless = batch.rows.begin();
  // `tags[]` of an empty list gives no row.
  const auto addKeylessBefore = [&](size_t row) {
    for (; keyless != batch.rows.end() && *keyless <= row; ++keyless) {
      if (*keyless != row) add(nullptr, *keyless, use);
    }
  };
  selector_.select(batch, [&](const PlacedSelector::Rows& rows) {
    for (size_t i = 0; i < rows.count; ++i) {
      if (own.keepsUnmatched) addKeylessBefore(rows.sources[i]);
      add(rows.column(0)[i], rows.sources[i], use);
    }
    flush(use);
  });
  if (own.keepsUnmatched) addKeylessBefore(Batch::kMostRows);
  flush(use);
}

const PathSet* wantedOfSide(const Wanted& wanted, JoinCheck::Side side) {
  return wantedOf(wanted.paths, splitPath(side == JoinCheck::Left ? "value.left" : "value.right"));
}

}  // namespace mapfold
