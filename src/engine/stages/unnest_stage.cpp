#include "engine/stages/unnest_stage.hpp"

#include <algorithm>

#include "engine/stages/reshaping.hpp"

namespace mapfold {
namespace {

class UnnestStep final : public ReshapingStep {
 public:
  UnnestStep(const Unnesting& unnesting, const std::string& label, const Locator& locator, const PathSet& wanted)
      : ReshapingStep(locator,
                      unnesting.index.empty() ? FieldSetter::layoutFor(wanted, unnesting.path) : PathSet::all()),
        unnesting_(unnesting),
        label_(label) {}

 private:
  bool reshape(const Batch& batch, BatchBuilder& builder, Arena& /*arena*/) override {
    const FieldSetter setter(builder, unnesting_.path);
    for (const size_t row : batch.rows) {
      const Value document = batch.slot(row, 0);
      if (!document.isObject()) placed(batch, row, label_, [&] { return expectDocument(document); });
      const Value array = fieldAt(document, unnesting_.path);
      if (!array.isArray() || array.size() == 0 || !unnesting_.index.empty()) {
        if (!unnestAny(document, array, batch.marks[row], builder)) return false;
        continue;
      }
      for (const Value element : array.elements()) {
        if (!setter.add(document, element, batch.marks[row])) return false;
      }
    }
    return true;
  }

  bool unnestAny(Value document, Value array, uint64_t mark, BatchBuilder& builder) const {
    Arena& arena = builder.arena();
    const auto add = [&](bool replaces, Value element, Value index) {
      Value made = completed(document, arena);
      if (replaces) made = withField(made, unnesting_.path, element, arena);
      return builder.add(unnesting_.index.empty() ? made : withField(made, unnesting_.index, index, arena), mark);
    };
    if (!array.isArray()) return (array.isNull() && !unnesting_.keepsEmpty) || add(false, {}, nullptr);
    if (array.size() == 0) return !unnesting_.keepsEmpty || add(true, {}, nullptr);
    int64_t index = 0;
    return std::ranges::all_of(
        array.elements(), [&](Value element) { return add(true, element, Value::fromBits(Type::Int64, index++)); });
  }

  const Unnesting& unnesting_;
  const std::string& label_;
};

}  // namespace

std::unique_ptr<Source> unnestStage(const Unnesting& unnesting, Opening opening) {
  return throughSteps(opening, [&unnesting, &label = opening.label, &wanted = opening.wanted](const Locator& locator) {
    return std::make_unique<UnnestStep>(unnesting, label, locator, wanted.paths);
  });
}

}  // namespace mapfold
