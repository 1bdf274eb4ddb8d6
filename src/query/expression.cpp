#include "query/expression.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace mapfold {
namespace {

Value giveConstant(const Expression& self, const Scope& /*scope*/) { return self.constant; }

Value giveVariable(const Expression& self, const Scope& scope) { return scope.variables[self.variable]; }

Value buildArray(const Expression& self, const Scope& scope) {
  const std::span<Value> elements = scope.arena.allocateArray<Value>(self.operands.size());
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = nullIfMissing(self.operands[i](scope));
  return Value::arrayOf(elements);
}

template <bool DropMissing>
Value buildObject(const Expression& self, const Scope& scope) {
  const std::span<Field> fields = scope.arena.allocateArray<Field>(self.operands.size());
  size_t count = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    const Value value = self.operands[i](scope);
    if (!DropMissing || value.exists()) fields[count++] = {self.names[i], nullIfMissing(value)};
  }
  return Value::objectOf(fields.first(count));
}

Value callFunction(const Expression& self, const Scope& scope) {
  const std::span<Value> arguments = scope.arena.allocateArray<Value>(self.operands.size());
  bool stopped = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = stopped ? nullptr : self.operands[i](scope);
    stopped = stopped || (i < self.nullStops && arguments[i].isNull());
  }
  try {
    return self.function(arguments, scope.arena);
  } catch (const Error& error) {
    throw Error(concat(self.label, ": ", error.what()));
  }
}

}  // namespace

Expression Expression::ofConstant(Value value) { return {.form = giveConstant, .constant = value}; }

Expression Expression::ofVariable(size_t variable) { return {.form = giveVariable, .variable = variable}; }

Expression Expression::ofArray(std::vector<Expression> elements) {
  return {.form = buildArray, .operands = std::move(elements)};
}

Expression Expression::ofObject(std::vector<std::string> names, std::vector<Expression> values, bool dropMissing) {
  return {.form = dropMissing ? buildObject<true> : buildObject<false>,
          .operands = std::move(values),
          .names = std::move(names)};
}

Expression Expression::ofCall(std::string label, Function function, std::vector<Expression> operands) {
  return {.form = callFunction, .operands = std::move(operands), .label = std::move(label), .function = function};
}

bool Expression::isConstant() const { return form == giveConstant; }

Value firstNotNull(const Expression& self, const Scope& scope) {
  Value value;
  for (const Expression& operand : self.operands) {
    value = operand(scope);
    if (!value.isNull()) break;
  }
  return value;
}

std::optional<int64_t> momentOf(Value value) {
  switch (value.type()) {
    case Type::Date:
      return value.bits();
    case Type::Timestamp:
      return static_cast<int64_t>(static_cast<uint64_t>(value.bits()) >> 32) * 1000;
    case Type::ObjectId:
      return int64_t{__builtin_bswap32(loadBytes<uint32_t>(value.bytes().data()))} * 1000;
    default:
      return std::nullopt;
  }
}

size_t countCodePoints(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, isUtf8Continuation));
}

void expectArgumentCount(std::string_view name, size_t count, size_t least, size_t most) {
  if (count >= least && count <= most) return;
  const std::string wanted = least == most       ? concat(least)
                             : most == kAnyCount ? concat("at least ", least)
                                                 : concat(least, " to ", most);
  const bool one = (most == kAnyCount ? least : most) == 1;
  throw Error::usage(concat(name, " takes ", wanted, one ? " argument" : " arguments", ", not ", count));
}

}  // namespace mapfold
