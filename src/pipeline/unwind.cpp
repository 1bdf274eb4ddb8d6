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
  UnwindStep(const Unwinding& unwinding, const Locator& locator, const PathSet& wanted)
      : ReshapingStep(locator,
                      unwinding.index.empty() ? FieldSetter::layoutFor(wanted, unwinding.path) : PathSet::all()),
        unwinding_(unwinding) {}

 private:
  bool reshape(const Batch& batch, BatchBuilder& builder, Arena& /*arena*/) override {
    const FieldSetter setter(builder, unwinding_.path);
    for (const size_t row : batch.rows) {
      const Value document = batch.slot(row, 0);
      if (!document.isObject()) placed(batch, row, unwinding_.label, [&] { return expectDocument(document); });
      const Value array = fieldAt(document, unwinding_.path);
      if (!array.isArray() || array.size() == 0 || !unwinding_.index.empty()) {
        if (!unwindAny(document, array, batch.marks[row], builder)) return false;
        continue;
      }
      for (const Value element : array.elements()) {
        if (!setter.add(document, element, batch.marks[row])) return false;
      }
    }
    return true;
  }

  bool unwindAny(Value document, Value array, uint64_t mark, BatchBuilder& builder) const {
    Arena& arena = builder.arena();
    const auto add = [&](bool replaces, Value element, Value index) {
      Value made = completed(document, arena);
      if (replaces) made = withField(made, unwinding_.path, element, arena);
      return builder.add(unwinding_.index.empty() ? made : withField(made, unwinding_.index, index, arena), mark);
    };
    if (!array.isArray()) return (array.isNull() && !unwinding_.keepsEmpty) || add(false, {}, nullptr);
    if (array.size() == 0) return !unwinding_.keepsEmpty || add(true, {}, nullptr);
    int64_t index = 0;
    return std::ranges::all_of(
        array.elements(), [&](Value element) { return add(true, element, Value::fromBits(Type::Int64, index++)); });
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
                        [this, wanted = opening.wanted.paths](const Locator& locator) {
                          return std::make_unique<UnwindStep>(unwinding_, locator, wanted);
                        });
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
