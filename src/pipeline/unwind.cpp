#include <algorithm>

#include "pipeline/operands.hpp"
#include "pipeline/part.hpp"
#include "pipeline/reshaping.hpp"

namespace mapfold::pipeline {
namespace {

struct Unwinding {
  Path path;
  /// Where the element's index goes, if anywhere.
  Path index;
  bool keepsEmpty;
  std::string label;
};

class UnwindStep final : public ReshapingStep {
 public:
  UnwindStep(const Unwinding& unwinding, const Locator& locator) : ReshapingStep(locator), unwinding_(unwinding) {}

 private:
  bool reshape(const Batch& batch, BatchBuilder& builder, Arena& arena) override {
    return std::ranges::all_of(batch.rows, [&](size_t row) {
      const Value document = placed(batch, row, unwinding_.label, [&] { return editable(batch.slot(row, 0), arena); });
      return unwind(document, batch.marks[row], builder);
    });
  }

  bool unwind(Value document, uint64_t mark, BatchBuilder& builder) const {
    const auto add = [&](Value made, Value index) {
      return builder.add(unwinding_.index.empty() ? made : withField(made, unwinding_.index, index, builder.arena()),
                         mark);
    };
    const auto with = [&](Value element) { return withField(document, unwinding_.path, element, builder.arena()); };
    const Value array = fieldAt(document, unwinding_.path);
    if (!array.isArray()) return (array.isNull() && !unwinding_.keepsEmpty) || add(document, nullptr);
    if (array.size() == 0) return !unwinding_.keepsEmpty || add(with({}), nullptr);
    int64_t index = 0;
    return std::ranges::all_of(
        array.elements(), [&](Value element) { return add(with(element), Value::fromBits(Type::Int64, index++)); });
  }

  const Unwinding& unwinding_;
};

class UnwindStage final : public Stage {
 public:
  explicit UnwindStage(Unwinding unwinding) : unwinding_(std::move(unwinding)) {}

  PathSet reads(const PathSet& wanted) const override {
    PathSet paths = wanted;
    const PathSet* inner = wantedOf(wanted, unwinding_.path);
    if (inner == nullptr || inner->isAll()) paths.add(unwinding_.path);
    return paths;
  }
  std::unique_ptr<Source> open(Opening opening) const override {
    return throughSteps(opening.run, std::move(opening.input),
                        [this](const Locator& locator) { return std::make_unique<UnwindStep>(unwinding_, locator); });
  }

 private:
  const Unwinding unwinding_;
};

}  // namespace

void parseUnwind(const StageCall& call) {
  if (call.operand.isObject()) expectFields(call.operand, "path includeArrayIndex preserveNullAndEmptyArrays", 1);
  const Value path = call.operand.isObject() ? call.operand["path"] : call.operand;
  if (!path.isString() || !path.bytes().starts_with('$')) throw wrongValue("its path", "one such as \"$tags\"", path);
  const Value index = call.operand["includeArrayIndex"];
  const Value keeps = call.operand["preserveNullAndEmptyArrays"];
  if (keeps.exists() && keeps.type() != Type::Bool) throw wrongValue("preserveNullAndEmptyArrays", "a boolean", keeps);
  const Unwinding unwinding{pathOf("its path", path.bytes().substr(1)),
                            index.exists() ? pathOf("includeArrayIndex", index) : Path(), isTrue(keeps), call.label};
  const auto trace = [unwinding](PathDemand& demand) {
    const auto overlaps = [&](const Path& other) {
      return !other.empty() && commonSteps(demand.path, other) == std::min(demand.path.size(), other.size());
    };
    if (overlaps(unwinding.index)) return madeHere(demand);
    // The elements of elements show only now.
    const bool mayBeNested =
        std::ranges::any_of(demand.path, &PathStep::isIndex) || (demand.types & typeBit(Type::Array)) != 0;
    return mayBeNested && overlaps(unwinding.path) ? Lead::Unknown : Lead::Before;
  };
  call.parts.push_back(
      {.stage = std::make_shared<UnwindStage>(unwinding), .demands = {{unwinding.path}}, .trace = trace});
}

}  // namespace mapfold::pipeline
