#include "query/language/predicate.hpp"

#include <array>

#include "query/language/selection_plan.hpp"

namespace mapfold {

Predicate::Predicate(const Syntax& condition, const TimeZone& zone)
    : selector_(SelectionPlan::ofCondition(condition, zone)) {}

Batch::Rows Predicate::narrow(const Batch& batch) {
  std::array<bool, Batch::kMostRows> holds{};
  selector_.select(batch, [&holds](const RowSelector::Rows& rows) {
    const ValueColumn truths = rows.column(0);
    for (size_t row = 0; row < rows.count; ++row) holds[rows.sources[row]] |= isTrue(truths[row]);
  });
  RowList kept;
  for (const Batch::Row row : batch.rows) kept.addIf(holds[row], row);
  kept_ = kept;
  return kept_.rows();
}

}  // namespace mapfold
