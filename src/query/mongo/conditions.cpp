#include "query/mongo/conditions.hpp"

#include <algorithm>
#include <bitset>
#include <unordered_set>

#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "query/eval/arithmetic.hpp"
#include "query/eval/pattern.hpp"
#include "query/eval/spelt_advice.hpp"
#include "query/mongo/operators.hpp"
#include "value/strictness.hpp"
#include "value/time/dates.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

class AtPath final : public FilterNode {
 public:
  AtPath(Path path, bool elementsToo, Condition condition)
      : steps_(std::move(path)), elementsToo_(elementsToo), condition_(std::move(condition)) {}

  /// An array in the place of a document has its indexes as names.
  bool test(Value document, const Scope& scope) const override {
    return descend(document.isArray() ? document[steps_[0].index] : steps_[0].fieldOf(document), 1, scope);
  }

  size_t narrow(const Batch& batch, Arena& scratch, Batch::Row* kept) const override {
    const Document unused{Value()};  // only $expr looks at the document, and it stands under no path
    const Scope scope{unused, scratch, nullptr};
    const PathInBatch path(batch, steps_);
    size_t count = 0;
    for (const Batch::Row row : batch.rows) {
      PathView rest;
      const Value value = path.walk(row, rest);
      const bool passes = value.isArray() ? test(batch.slot(row, 0), scope) : condition_->test(value, scope);
      kept[count] = row;
      count += passes ? 1 : 0;
    }
    return count;
  }

 private:
  /// `value` is what the steps before `next` lead to.
  bool descend(Value value, size_t next, const Scope& scope) const {
    PathView rest = PathView(steps_).subspan(next);
    value = walk(value, rest);
    return value.isArray() ? branch(value, steps_.size() - rest.size(), scope) : condition_->test(value, scope);
  }

  [[gnu::noinline]] bool branch(Value array, size_t next, const Scope& scope) const {
    const std::span<const Value> elements = array.elements();
    // MongoDB overlooks a dot at the very end of a path when it follows an array.
    if (next == steps_.size() || (next + 1 == steps_.size() && steps_[next].name.text().empty())) {
      const auto holds = [&](Value value) { return condition_->test(value, scope); };
      return (elementsToo_ && std::ranges::any_of(elements, holds)) || holds(array);
    }
    for (const Value element : elements) {
      if (element.isObject() && descend(element, next, scope)) return true;
    }
    const Value indexed = array[steps_[next].index];
    if (!indexed.exists()) return false;
    if (next + 1 == steps_.size()) return condition_->test(indexed, scope);
    return (indexed.isObject() || indexed.isArray()) && descend(indexed, next + 1, scope);
  }

  Path steps_;
  bool elementsToo_;
  Condition condition_;
};

class Membership final : public FilterNode {
 public:
  Membership(std::span<const Value> values, Checked check) : values_(Value::arrayOf(values)), check_(std::move(check)) {
    for (const Value value : values_.elements()) {
      if (value.type() == Type::Undefined) throw Error::usage("a query cannot compare with undefined");
      if (value.type() == Type::Regex) {
        regexes_.push_back(matchesRegex(value, {}));
      } else if (value.isString()) {
        texts_.insert(value.bytes());
      } else {
        sorted_.push_back(value);
      }
    }
    std::sort(sorted_.begin(), sorted_.end());
    if (texts_.size() <= kFewTexts) fewTexts_ = std::vector<KnownText>(texts_.begin(), texts_.end());
  }

  bool test(Value value, const Scope& scope) const override {
    if (value.isString() && !sorted_.empty()) check_->passOver(value, sorted_.back());
    return (value.isString() ? hasText(value.bytes())
                             : std::binary_search(sorted_.begin(), sorted_.end(), nullIfMissing(value))) ||
           std::ranges::any_of(regexes_, [&](const Condition& regex) { return regex->test(value, scope); });
  }

 private:
  static constexpr size_t kFewTexts = 8;  // quicker to try in turn than to hash

  bool hasText(std::string_view text) const {
    if (texts_.size() > kFewTexts) return texts_.contains(text);
    return std::ranges::any_of(fewTexts_, [text](const KnownText& known) { return known.equals(text); });
  }

  OwnedValue values_;
  Checked check_;
  std::unordered_set<std::string_view> texts_;
  std::vector<KnownText> fewTexts_;
  std::vector<Value> sorted_;
  std::vector<Condition> regexes_;
};

class AllOf final : public FilterNode {
 public:
  explicit AllOf(std::vector<Condition> conditions) : conditions_(std::move(conditions)) {}

  bool test(Value value, const Scope& scope) const override {
    return std::ranges::all_of(conditions_, [&](const Condition& each) { return each->test(value, scope); });
  }
  size_t narrow(const Batch& batch, Arena& scratch, Batch::Row* kept) const override {
    Batch::Rows rows = batch.rows;
    for (const Condition& each : conditions_) rows = {kept, each->narrow(batch.only(rows), scratch, kept)};
    std::memmove(kept, rows.data(), rows.size());
    return rows.size();
  }

 private:
  std::vector<Condition> conditions_;
};

class Negation final : public FilterNode {
 public:
  explicit Negation(Condition condition) : condition_(std::move(condition)) {}

  bool test(Value value, const Scope& scope) const override { return !condition_->test(value, scope); }
  size_t narrow(const Batch& batch, Arena& scratch, Batch::Row* kept) const override {
    std::array<Batch::Row, Batch::kMostRows> passing;
    std::array<bool, Batch::kMostRows> passes{};
    for (const size_t row : std::span(passing).first(condition_->narrow(batch, scratch, passing.data())))
      passes[row] = true;
    size_t count = 0;
    for (const Batch::Row row : batch.rows) {
      kept[count] = row;
      count += passes[row] ? 0 : 1;
    }
    return count;
  }

 private:
  Condition condition_;
};

class Truth final : public FilterNode {
 public:
  explicit Truth(Expr expression) : expression_(std::move(expression)) {}

  bool test(Value /*document*/, const Scope& scope) const override {
    return isTruthy(expression_.evaluate(scope.document, scope.arena));
  }
  size_t narrow(const Batch& batch, Arena& scratch, Batch::Row* kept) const override {
    scratch.reset();
    const ValueColumn values = expression_.evaluate(batch, scratch);
    size_t count = 0;
    for (const Batch::Row row : batch.rows) {
      kept[count] = row;
      count += isTruthy(values[row]) ? 1 : 0;
    }
    return count;
  }

 private:
  Expr expression_;
};

bool isBinaryNumber(Value value) { return value.isNumber() && value.type() != Type::Decimal; }

/// `asDouble`, with no call for an integer.
double nearestDouble(Value number) {
  return number.isInteger() ? static_cast<double>(number.bits()) : number.asDouble();
}

/// The order of two values if a query may compare them: only within one type, and NaN only with NaN.
std::optional<int> bracketedOrder(Value value, Value operand) {
  if (operand.type() == Type::MinKey || operand.type() == Type::MaxKey) return compare(value, operand);
  value = nullIfMissing(value);
  if (typeRank(value.type()) != typeRank(operand.type()) || isNaN(value) != isNaN(operand)) return std::nullopt;
  return compare(value, operand);
}

std::string asLiteral(Value value) {
  return value.type() == Type::Date ? concat("ISODate(\"", formatIsoDate(value.bits()), "\")") : value.toString();
}

/// The remedy for a condition that has met this text. It has the comparison only where that is all of the condition.
std::string asExpression(Value text, const FieldCheck& field, unsigned accepted, Value operand) {
  const bool dayFirst = needsDayFirst(text) || needsDayFirst(operand);
  const std::string read = callThatReads(text, asExpressionPath(field.path), dayFirst);
  if (accepted == 0 || field.mayBeNegated || operand.type() == Type::Bool)
    return concat("write the query as an expression, and read them with ", read);
  const char* order = (accepted & kLess) != 0 ? " <" : (accepted & kGreater) != 0 ? " >" : " =";
  return concat("write the query as an expression, as in '", read, order, (accepted & kEqual) != 0 ? "= " : " ",
                operand.isString() ? callThatReads(operand, operand.toString(), dayFirst) : asLiteral(operand), '\'');
}

int32_t naturalNumber(Value number, std::string_view what) {
  const auto whole = exactInt(number);
  if (!whole || *whole < 0 || *whole > INT32_MAX) {
    throw Error::usage(concat(what, " must be a whole number from 0 to 2147483647, not ", describe(number)));
  }
  return static_cast<int32_t>(*whole);
}

bool bitOf(std::string_view bytes, size_t position) {
  return position / 8 < bytes.size() && (bytes[position / 8] >> position % 8 & 1) != 0;
}

std::vector<size_t> bitPositions(Value mask) {
  std::vector<size_t> positions;
  if (mask.isArray()) {
    for (const Value position : mask.elements()) positions.push_back(naturalNumber(position, "a bit's position"));
    return positions;
  }
  const int64_t bits = exactInt(mask).value_or(-1);
  if (mask.type() != Type::Binary && bits < 0) {
    throw Error::usage(concat("a bit mask must be a whole number from 0 up, binary data or an array of positions, not ",
                              describe(mask)));
  }
  const std::string_view bytes =
      mask.isNumber() ? std::string_view(reinterpret_cast<const char*>(&bits), sizeof bits) : mask.bytes();
  for (size_t position = 0; position < 8 * bytes.size(); ++position) {
    if (bitOf(bytes, position)) positions.push_back(position);
  }
  return positions;
}

}  // namespace

size_t FilterNode::narrow(const Batch& batch, Arena& scratch, Batch::Row* kept) const {
  size_t count = 0;
  for (const Batch::Row row : batch.rows) {
    scratch.reset();
    const Document document = batch.document(row);
    if (test(document, {document, scratch, nullptr})) kept[count++] = row;
  }
  return count;
}

Condition allOf(std::vector<Condition> conditions) {
  return conditions.size() == 1 ? std::move(conditions[0]) : std::make_unique<const AllOf>(std::move(conditions));
}

Condition anyOf(std::vector<Condition> conditions) {
  if (conditions.size() == 1) return std::move(conditions[0]);
  for (Condition& condition : conditions) condition = negated(std::move(condition));
  return negated(allOf(std::move(conditions)));
}

Condition negated(Condition condition) { return std::make_unique<const Negation>(std::move(condition)); }

Condition isTruthyFor(Expr expression) { return std::make_unique<const Truth>(std::move(expression)); }

Condition hasElement(bool containersOnly, Condition condition) {
  return makeCondition([containersOnly, inner = std::move(condition)](Value array, const Scope& scope) {
    const auto meets = [&](Value element) {
      return (!containersOnly || element.isObject() || element.isArray()) && inner->test(element, scope);
    };
    return array.isArray() && std::ranges::any_of(array.elements(), meets);
  });
}

Condition atPath(Path path, bool elementsToo, Condition condition) {
  return std::make_unique<const AtPath>(std::move(path), elementsToo, std::move(condition));
}

void FieldCheck::passOver(Value text, Value operand, unsigned accepted) const {
  if (expectsText || !spellsTypeOf(text, operand)) return;
  throw typeError(printable(concat("the condition on ", path, " would pass over ", describe(text), ", but there are ",
                                   explainSpeltPath(text, path, asExpression(text, *this, accepted, operand)),
                                   ". To leave text out, add $type: \"",
                                   operand.isNumber() ? "number" : typeName(operand.type()), "\" to the condition")));
}

void FieldCheck::compare(Value text, Value bound, unsigned accepted) const {
  if (!compareOtherwise(text, bound, accepted)) return;
  const Spelt spelt(bound);
  const std::string operand =
      Strictness::current().inPipeline
          ? ", and compare with " + asLiteral(spelt[spelt[0].exists() && !needsDayFirst(text) ? 0 : 1])
          : "";
  throw Error(
      printable(concat(explainComparison(text, bound),
                       explainSpeltPath(clearerOf(text, bound), path, asExpression(text, *this, accepted, bound)),
                       operand, ". ", option("Options::lenient"), " allows it")));
}

Condition comparesTo(unsigned accepted, Value operand, const Checked& check) {
  if (operand.type() == Type::Undefined) throw Error::usage("a query cannot compare with undefined");
  if (accepted == kEqual && operand.isString()) {
    return makeCondition(
        [text = KnownText(operand.bytes())](Value value) { return value.isString() && text.equals(value.bytes()); });
  }
  if (operand.isString()) {
    return makeCondition(
        [accepted, check, bound = OwnedValue(operand), known = TextBound(operand.bytes())](Value value) {
          if (!value.isString()) return false;
          if (!known.clears(value.bytes())) check->compare(value, bound, accepted);
          return accepts(accepted, value.bytes().compare(bound.bytes()));
        });
  }
  return makeCondition([accepted, check, bound = OwnedValue(nullIfMissing(operand))](Value value) {
    if (value.isInteger() && bound.isInteger()) {
      return accepts(accepted, value.bits() < bound.bits() ? -1 : value.bits() > bound.bits() ? 1 : 0);
    }
    if (isBinaryNumber(value) && isBinaryNumber(bound)) {
      // Rounding keeps order, so doubles that differ decide.
      if (nearestDouble(value) < nearestDouble(bound)) return accepts(accepted, -1);
      if (nearestDouble(value) > nearestDouble(bound)) return accepts(accepted, 1);
    }
    if (value.isString()) check->passOver(value, bound, accepted);
    const std::optional<int> order = bracketedOrder(value, bound);
    return order && accepts(accepted, *order);
  });
}

Condition matchesRegex(Value regex, Value options) {
  return makeCondition([pattern = Pattern(regex, options)](Value value) {
    return value.isString() ? pattern.foundIn(value.bytes()) : value == pattern.source();
  });
}

Condition isAmong(std::span<const Value> values, const Checked& check) {
  return std::make_unique<const Membership>(values, check);
}

Condition hasType(Value types) {
  const std::span<const Value> list = types.isArray() ? types.elements() : std::span(&types, 1);
  if (list.empty()) throw Error::usage("$type needs at least one type");
  std::bitset<32> wanted;
  for (const Value name : list) {
    if (name == "number") {
      for (const Type type : {Type::Int32, Type::Int64, Type::Double, Type::Decimal}) {
        wanted.set(static_cast<size_t>(type));
      }
    } else if (const std::optional<Type> type = namedType(name)) {
      wanted.set(static_cast<size_t>(*type));
    }
  }
  return makeCondition([wanted](Value value) { return wanted[static_cast<size_t>(value.type())]; });
}

Condition hasSize(Value size) {
  return makeCondition([wanted = static_cast<size_t>(naturalNumber(size, "$size"))](Value value) {
    return value.isArray() && value.size() == wanted;
  });
}

Condition hasRemainder(Value divisorAndRemainder, const Checked& check) {
  const auto divisor = truncateToInt(divisorAndRemainder[0]);
  const auto remainder = truncateToInt(divisorAndRemainder[1]);
  if (divisorAndRemainder.size() != 2 || !divisor || !remainder || *divisor == 0) {
    throw Error::usage(concat("$mod needs [divisor, remainder], two numbers of 64 bits and the first not 0, not ",
                              describe(divisorAndRemainder)));
  }
  return makeCondition([by = *divisor, wanted = *remainder, check](Value value) {
    if (value.isString()) check->passOver(value, by);
    const auto number = truncateToInt(value);
    return number && (by == -1 ? 0 : *number % by) == wanted;
  });
}

Condition hasBits(Value mask, bool all, bool set, const Checked& check) {
  return makeCondition([positions = bitPositions(mask), all, set, check](Value value) {
    if (value.isString()) check->passOver(value, 0);
    const auto number = exactInt(value);
    if (!number && value.type() != Type::Binary) return false;
    const auto agrees = [&](size_t position) {
      // A number goes on with its sign, and binary data with zeros.
      return set == (number ? (*number >> std::min<size_t>(position, 63) & 1) != 0 : bitOf(value.bytes(), position));
    };
    return all ? std::ranges::all_of(positions, agrees) : std::ranges::any_of(positions, agrees);
  });
}

}  // namespace mapfold
