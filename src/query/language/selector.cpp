#include "mapfold/selector.hpp"

#include "query/language/selector_state.hpp"

namespace mapfold {

Selector compileSelector(std::span<const Syntax> arguments, const TimeZone& zone) {
  return Selector(std::make_unique<Selector::State>(Selector::State{
      RowSelector(arguments, zone), std::make_shared<std::vector<Syntax>>(arguments.begin(), arguments.end()), zone}));
}

Selector::Selector(std::unique_ptr<State> state) : state_(std::move(state)), unwinds_(state_->rows.loopCount() != 0) {}
Selector::Selector(const Selector& other) : Selector(std::make_unique<State>(*other.state_)) {}
Selector::Selector(Selector&& other) noexcept = default;
Selector::~Selector() = default;

Selector& Selector::operator=(Selector other) noexcept {
  state_ = std::move(other.state_);
  unwinds_ = other.unwinds_;
  return *this;
}

size_t Selector::size() const { return state_->syntax->size(); }

std::vector<std::string> Selector::paths() const { return state_->rows.paths().spelt(); }

std::span<const Value> Selector::select(const Document& document) { return state_->rows.selectOne(document); }

void Selector::unwind(const Document& document, void* target, void (*visit)(void*, std::span<const Value>)) {
  const auto visitRows = [&, width = state_->syntax->size()](const RowSelector::Rows& rows) {
    for (size_t row = 0; row < rows.count; ++row) visit(target, {rows.values + row * rows.stride, width});
  };
  state_->rows.select(document, std::cref(visitRows));
}

void Selector::reportPaths(Emitter& emit) const {
  state_->rows.reportPaths([&](std::string_view text, bool found) { emit.reportPath(text, found); });
}

}  // namespace mapfold
