#include "session/update/update_operators.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>
#include <set>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "query/eval/arithmetic.hpp"
#include "query/mongo/operands.hpp"
#include "session/fields.hpp"
#include "session/update/positional.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

constexpr std::string_view kOperators =
    "$set $unset $inc $mul $min $max $push $addToSet $pull $pullAll $pop $rename $setOnInsert $currentDate $bit";

[[noreturn]] void refuse(Code code, std::string_view name, std::string_view wanted, Value found) {
  throw failure(code, concat(name, " needs ", wanted, ", not ", describe(found)));
}

std::vector<Value> elementsOf(std::string_view name, Value list, Code code = Code::BadValue) {
  if (!list.exists()) return {};
  if (!list.isArray()) refuse(code, name, "an array", list);
  return {list.elements().begin(), list.elements().end()};
}

Value arrayIn(Arena& arena, std::span<const Value> elements) { return Value::arrayOf(arena.copyArray(elements)); }

Modifier arithmetic(std::string_view name, Value operand) {
  if (!operand.isNumber()) refuse(Code::TypeMismatch, name, "a number", operand);
  return {[name, operand](Value old, Arena& arena) {
    if (!old.exists()) return name == "$inc" ? operand : calculateAsMongo(Operation::Multiply, operand, 0, arena);
    if (!old.isNumber()) refuse(Code::TypeMismatch, name, "a number", old);
    const Value result = calculateAsMongo(name == "$inc" ? Operation::Add : Operation::Multiply, operand, old, arena);
    if (old.isInteger() && operand.isInteger() && !result.isInteger()) {
      throw failure(Code::BadValue,
                    concat(name, " of ", old.toString(), " by ", operand.toString(), " overflows a long"));
    }
    return result.type() == old.type() && result == old ? old : result;
  }};
}

/// `$sort` of `$push`: 1, -1, or an object of paths in the elements.
class ElementOrder {
 public:
  explicit ElementOrder(Value order) {
    const auto add = [&](Path path, Value direction) {
      if (direction != 1 && direction != -1) refuse(Code::BadValue, "$sort", "1, -1 or an object of them", order);
      keys_.emplace_back(std::move(path), direction == 1);
    };
    if (!order.isObject() || order.size() == 0) add({}, order);
    for (const auto& [name, direction] : order.isObject() ? order.fields() : std::span<Field>()) {
      if (std::ranges::count(split(name, '.'), "") != 0) refuse(Code::BadValue, "$sort", "names of fields", order);
      add(splitPath(name), direction);
    }
  }

  bool operator()(Value left, Value right) const {
    for (const auto& [path, ascending] : keys_) {
      const auto keyOf = [&steps = path](Value element) {
        const Value key = steps.empty() || element.isObject() ? valueAt(element, steps) : Value();
        return key.exists() ? key : nullptr;
      };
      if (const int order = compare(keyOf(left), keyOf(right)); order != 0) return (order < 0) == ascending;
    }
    return false;
  }

 private:
  std::vector<std::pair<Path, bool>> keys_;
};

Modifier push(Value operand) {
  const bool each = operand["$each"].exists();
  const std::vector<Value> added = each ? elementsOf("$each", operand["$each"]) : std::vector{operand};
  const Value clauses = each ? operand : Value();
  for (const Field& clause : clauses.fields()) {
    if (!isListed(clause.name, "$each $slice $sort $position"))
      throw refusal(Code::BadValue, concat("$push has no clause ", printable(shortened(clause.name))));
  }
  const auto integer = [&](std::string_view name, int64_t absent) {
    if (!clauses[name].exists()) return absent;
    if (!exactInt(clauses[name])) refuse(Code::BadValue, name, "a whole number", clauses[name]);
    return std::max(*exactInt(clauses[name]), -INT64_MAX);
  };
  std::optional<ElementOrder> order;
  if (clauses["$sort"].exists()) order.emplace(clauses["$sort"]);
  return {[added, order, position = integer("$position", INT64_MAX), slice = integer("$slice", INT64_MAX)](
              Value old, Arena& arena) {
    std::vector<Value> all = elementsOf("$push", old);
    const int64_t size = std::ssize(all);
    all.insert(all.begin() + std::clamp<int64_t>(position < 0 ? size + position : position, 0, size), added.begin(),
               added.end());
    if (order) std::ranges::stable_sort(all, std::cref(*order));
    const size_t kept = std::min<size_t>(std::abs(slice), all.size());
    return arrayIn(arena, slice < 0 ? std::span(all).last(kept) : std::span(all).first(kept));
  }};
}

Modifier addToSet(Value operand) {
  const bool each = operand.isObject() && operand.size() != 0 && operand.fields()[0].name == "$each";
  if (each && operand.size() > 1) refuse(Code::BadValue, "$addToSet", "$each alone", operand);
  const std::vector<Value> added =
      each ? elementsOf("$each", operand["$each"], Code::TypeMismatch) : std::vector{operand};
  return {[added](Value old, Arena& arena) {
    std::vector<Value> all = elementsOf("$addToSet", old);
    std::set<Value> lacking(added.begin(), added.end());
    for (const Value element : all) lacking.erase(element);
    for (const Value element : added) {
      if (lacking.erase(element) != 0) all.push_back(element);
    }
    return arrayIn(arena, all);
  }};
}

Modifier removing(std::string_view name, std::function<bool(Value, Arena&)> test) {
  return {[name, goes = std::move(test)](Value old, Arena& arena) {
            std::vector<Value> all = elementsOf(name, old);
            std::erase_if(all, [&](Value element) { return goes(element, arena); });
            return arrayIn(arena, all);
          },
          Modifier::IfMissing::PassIfViable};
}

Modifier pull(Value operand) {
  const bool onValue = operand.type() == Type::Regex ||
                       (holdsOperators(operand) && !isListed(operand.fields()[0].name, "$and $or $nor $expr $comment"));
  if (onValue) {
    return removing("$pull", [filter = Filter(view(object({{"element", operand}})))](Value element, Arena& arena) {
      const Field field{"element", element};
      return filter.matches(Document(Value::objectOf({&field, 1})), arena);
    });
  }
  if (!operand.isObject()) return removing("$pull", [operand](Value element, Arena&) { return element == operand; });
  return removing("$pull", [filter = Filter(operand)](Value element, Arena& arena) {
    return element.isObject() && filter.matches(Document(element), arena);
  });
}

Modifier pullAll(Value operand) {
  const std::vector<Value> listed = elementsOf("$pullAll", operand);
  return removing("$pullAll", [all = std::set<Value>(listed.begin(), listed.end())](Value element, Arena&) {
    return all.contains(element);
  });
}

Modifier pop(Value operand) {
  if (operand != 1 && operand != -1) refuse(Code::FailedToParse, "$pop", "1 or -1", operand);
  return {[fromEnd = operand == 1](Value old, Arena&) {
            if (!old.isArray()) refuse(Code::TypeMismatch, "$pop", "an array", old);
            return old.size() == 0 ? old : Value::arrayOf(old.elements().subspan(fromEnd ? 0 : 1, old.size() - 1));
          },
          Modifier::IfMissing::PassIfViable};
}

Modifier currentDate(Value operand) {
  const Value type = operand.size() == 1 ? operand["$type"] : Value();
  if (operand.type() != Type::Bool && type != "date" && type != "timestamp") {
    refuse(Code::BadValue, "$currentDate", R"(true, {$type: "date"} or {$type: "timestamp"})", operand);
  }
  return {[asTimestamp = type == "timestamp"](Value, Arena&) {
    static std::atomic<uint32_t> counter = 0;
    const int64_t millis = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
    return asTimestamp ? Value::fromBits(Type::Timestamp, millis / 1000 << 32 | ++counter) : Value::date(millis);
  }};
}

Modifier bits(Value operand) {
  const auto isStep = [](const Field& step) { return isListed(step.name, "and or xor") && step.value.isInteger(); };
  if (!operand.isObject() || operand.size() == 0 || !std::ranges::all_of(operand.fields(), isStep)) {
    refuse(Code::BadValue, "$bit", "an integer under and, or or xor", operand);
  }
  return {[operand](Value old, Arena&) {
    if (old.exists() && !old.isInteger()) refuse(Code::BadValue, "$bit", "an integer", old);
    Value result = old.exists() ? old : 0;
    for (const auto& [name, mask] : operand.fields()) {
      const int64_t number = result.bits();
      result = Value::fromBits(std::max(result.type(), mask.type()), name == "and"  ? number & mask.bits()
                                                                     : name == "or" ? number | mask.bits()
                                                                                    : number ^ mask.bits());
    }
    return result;
  }};
}

}  // namespace

void checkUpdateOperator(std::string_view name) {
  if (isListed(name, kOperators)) return;
  throw refusal(Code::FailedToParse,
                concat("unknown update operator ", printable(shortened(name)),
                       name.starts_with('$') ? suggestion(name, kOperators) : ": put a field under one, such as $set"));
}

Modifier compileModifier(std::string_view name, Value operand) {
  if (name == "$unset") return {[](Value, Arena&) { return Value(); }, Modifier::IfMissing::Pass};
  if (name == "$inc" || name == "$mul") return arithmetic(name, operand);
  if (name == "$min" || name == "$max") {
    return {[operand, sign = name == "$min" ? 1 : -1](Value old, Arena&) {
      return !old.exists() || sign * compare(operand, old) < 0 ? operand : old;
    }};
  }
  if (name == "$push") return push(operand);
  if (name == "$addToSet") return addToSet(operand);
  if (name == "$pull") return pull(operand);
  if (name == "$pullAll") return pullAll(operand);
  if (name == "$pop") return pop(operand);
  if (name == "$currentDate") return currentDate(operand);
  if (name == "$bit") return bits(operand);
  return {[operand](Value, Arena&) { return operand; }};
}

}  // namespace mapfold
