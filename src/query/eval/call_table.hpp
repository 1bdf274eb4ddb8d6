#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "query/eval/kernel.hpp"
#include "value/time/time_zone.hpp"

/// The one table of calls, such as `year(at)`, and of MongoDB's operators, such as `{$year: "$at"}`.
namespace mapfold {

struct Syntax;

/// One use of a call or an operator, with its operands compiled.
struct CallSite {
  // These two are only for calls.
  /// Takes away the last operand, which must be a literal. `wanted` says of what kind, for the usage error.
  OwnedValue takeLiteral(std::string_view wanted);
  [[noreturn]] void refuse(std::string_view problem) const;

  std::vector<Expression> operands;
  /// Null for an operator.
  const Syntax* syntax = nullptr;
  TimeZone zone{};
};

struct CallKind {
  /// With `$` in front for an operator.
  std::string_view name;
  size_t least;
  size_t most;
  Expression (*build)(CallSite& site);
  /// Empty for all but the calls that help lists.
  std::string_view summary{};
  std::string_view example{};
  /// If not empty, the operands are the fields of an object. These are their names, the `least` required ones first.
  std::string_view parameters{};
  /// The required ones may also be given with no names: `{$year: "$at"}`.
  bool mayBeBare = false;
};

constexpr CallKind withFields(std::string_view name, std::string_view parameters, size_t least,
                              Expression (*build)(CallSite&), bool mayBeBare = false) {
  return {name,       least,    1 + static_cast<size_t>(std::ranges::count(parameters, ' ')), build, {}, {},
          parameters, mayBeBare};
}

/// The table's rows lie beside the code that they name.
std::span<const CallKind> numberCalls(), timeCalls(), textCalls(), structureCalls(), logicCalls(), summaryCalls(),
    numberOperators(), textOperators(), arrayOperators(), objectOperators(), summaryOperators(), dateOperators(),
    typeOperators();
std::span<const CallKind> callTable();
/// Null if there is none.
const CallKind* findCall(std::string_view name);

// The usual ways to `build`.

template <auto Apply, Nulls Rule = Nulls::GiveNull>
Expression plain(CallSite& site) {
  return kernel<Apply, Rule>(std::move(site.operands));
}

/// See `Expression::nullStops`.
template <Expression::Function Apply, size_t NullStops = 0>
Expression variadic(CallSite& site) {
  return Expression::ofCall("", Apply, std::move(site.operands), NullStops);
}

template <Value (*Apply)(Value, Arena&)>
Value withArena(const Call& call, Value value) {
  return Apply(value, call.arena);
}

/// Of one operand.
template <Value (*Apply)(Value, Arena&)>
constexpr auto unlessNull = plain<withArena<Apply>>;

template <class Detail>
Expression withDetail(Expression expression, Detail detail) {
  expression.detail = std::make_shared<const Detail>(std::move(detail));
  return expression;
}

/// The operands after those that `Apply` takes are settings, such as a unit or a zone, of which `Bind` makes its
/// detail: once if they are constant, and otherwise for each row. Where `Bind` fails, so do only the rows that need it.
template <auto Bind, auto Apply, size_t NullStops = 0, Nulls Rule = Nulls::GiveNull>
Expression bound(CallSite& site) {
  struct Held {
    OwnedValue settings;
    decltype(Bind({})) detail = Bind(settings.elements());
  };
  const auto settings = std::span(site.operands).subspan(Kernel<Apply, Rule>::kOperands);
  if (std::ranges::all_of(settings, &Expression::isConstant)) {
    std::vector<Value> constants;
    for (const Expression& setting : settings) constants.push_back(setting.constant);
    try {
      const std::shared_ptr<const Held> held(new Held{constants});
      Expression expression = plain<Apply, Rule>(site);
      expression.nullStops = NullStops;
      expression.detail = {held, &held->detail};
      return expression;
    } catch (const Error&) {
    }
  }
  return variadic<Kernel<Apply, Rule>::template binding<Bind>, NullStops>(site);
}

/// A constant array in BSON order, to search in.
Expression sortedConstant(Value array);

/// Throws a usage error, such as "mod takes 2 arguments, not 3", unless the count is in range.
void expectArgumentCount(std::string_view name, size_t count, size_t least, size_t most);
inline constexpr size_t kAnyCount = SIZE_MAX;

}  // namespace mapfold
