#include "pipeline/group/accumulation.hpp"

#include <array>
#include <cmath>
#include <unordered_map>

#include "engine/checks/demands.hpp"
#include "engine/stages/reshaping.hpp"
#include "functors/parts.hpp"
#include "functors/rank_reducer.hpp"
#include "pipeline/group/ranked.hpp"
#include "query/eval/states.hpp"
#include "query/mongo/operands.hpp"
#include "query/mongo/operators.hpp"
#include "value/key.hpp"

namespace mapfold::pipeline {
namespace {

constexpr std::string_view kRanked = "$top $bottom $topN $bottomN $firstN $lastN $minN $maxN";
constexpr std::string_view kOthers =
    "$sum $avg $min $max $first $last $push $addToSet $count $stdDevPop $stdDevSamp $mergeObjects $median $percentile "
    "$accumulator $functor";

Reduce keepingNull(Reduce list) {
  changeParts(list).list->accept = [](Value value) { return value.exists(); };
  return list;
}

Reduce mergingObjects() {
  const auto merge = [](Value /*key*/, const Values& objects) -> OwnedValue {
    std::vector<Field> fields;
    std::unordered_map<std::string_view, size_t> places;
    for (const Value each : objects) {
      for (const Field& field : each.fields()) {
        const auto [place, isNew] = places.emplace(field.name, fields.size());
        (isNew ? fields.emplace_back() : fields[place->second]) = field;
      }
    }
    return Value::objectOf(fields);
  };
  const auto accept = [](Value value) {
    if (!value.isNull() && !value.isObject()) throw wrongOperand("an object", value);
    return !value.isNull();
  };
  const auto resume = [merge](Value stored, Value fresh) { return merge({}, Values(std::array{stored, fresh})); };
  return {merge, {.accept = accept, .resume = resume}};
}

/// Each is the value at its rank.
Reduce percentiles(std::vector<double> fractions, bool givesArray) {
  const auto select = [fractions = std::move(fractions), givesArray](size_t count,
                                                                     const RankReducer::AtRank& atRank) -> OwnedValue {
    std::vector<Value> results;
    for (const double fraction : fractions) {
      const double rank = std::max(1.0, std::ceil(fraction * static_cast<double>(count)));
      results.push_back(count == 0 ? Value(nullptr) : atRank(static_cast<size_t>(rank) - 1).first.asDouble());
    }
    return givesArray ? Value::arrayOf(results) : results[0];
  };
  const auto accept = [](Value value) { return isTerm<Policy::Mongo>(value) && !isNaN(value); };
  return RankReducer::of(select, {.order = ValueOrder::Any, .accept = accept});
}

std::vector<double> fractionsOf(Value operand, const Setting& setting) {
  const OwnedValue list = constantOf("p", operand, setting);
  const auto isFraction = [](Value value) { return value.isNumber() && value >= 0 && value <= 1; };
  if (!list.isArray() || list.size() == 0 || !std::ranges::all_of(list.elements(), isFraction)) {
    throw wrongValue("p", "an array of numbers from 0 to 1", operand);
  }
  std::vector<double> fractions(list.size());
  std::ranges::transform(list.elements(), fractions.begin(), &Value::asDouble);
  return fractions;
}

/// What an expression sees of a group's key.
Document keyDocument(Value key) { return Document(key.isObject() ? key : Value::objectOf({})); }

Setting ofKey(Setting setting) {
  setting.root.clear();
  return setting;
}

/// `$accumulator`. It gets all of a key's values in input order, so it has no states to merge.
struct ScriptReducer final : ListReducer {
  struct Functions {
    size_t init;
    size_t accumulate;
    std::optional<size_t> finalize;
    Expr initArgs;
  };

  ScriptReducer(const Scripts& scripts, std::shared_ptr<const Functions> shared)
      : hold(scripts), functions(std::move(shared)) {}

  OwnedValue call(Value key, const Values& values, Context& /*context*/) override {
    arena.reset();
    OwnedValue state = hold.call(functions->init, arrayOperand(functions->initArgs.evaluate(keyDocument(key), arena)));
    for (const Value each : values) {
      arguments.assign(1, state);
      std::ranges::copy(each.elements(), std::back_inserter(arguments));
      state = hold.call(functions->accumulate, arguments);
    }
    return functions->finalize ? hold.call(*functions->finalize, std::array{view(state)}) : state;
  }
  void end(Context& /*context*/) override { hold.end(); }

  Scripts::Hold hold;
  std::shared_ptr<const Functions> functions;
  Arena arena;
  std::vector<Value> arguments;
};

Reduce scripted(Value operand, const Setting& setting) {
  expectFields(operand, "init accumulate accumulateArgs merge lang initArgs finalize", 4);
  if (operand["lang"].exists() && operand["lang"] != "js") throw wrongValue("lang", "\"js\"", operand["lang"]);
  Scripts& scripts = setting.shared.scripts;
  const auto add = [&](std::string_view role) {
    const Value code = operand[role];
    if (!code.isString() && code.type() != Type::Code) throw wrongValue(role, "a function", code);
    return scripts.add(concat(role, " of $accumulator"), code.bytes());
  };
  add("merge");
  const auto functions = std::make_shared<const ScriptReducer::Functions>(ScriptReducer::Functions{
      add("init"), add("accumulate"), operand["finalize"].exists() ? std::optional(add("finalize")) : std::nullopt,
      ofKey(setting).compile(operand["initArgs"].exists() ? operand["initArgs"] : Value::arrayOf({}))});
  Reduce reduce;
  changeParts(reduce).list =
      ListReduce{{.accept = [](Value arguments) { return arrayOperand(arguments), true; }},
                 [&scripts, functions] { return std::make_unique<ScriptReducer>(scripts, functions); }};
  return reduce;
}

Reduce registered(Value operand, const Registry* registry) {
  expectFields(operand, "name input", 2);
  const std::string_view name = textOf("name", operand["name"]);
  Reduce reduce = registry != nullptr ? registry->reduce(name) : Registry().reduce(name);
  Reduce::State& parts = changeParts(reduce);
  if (parts.emits()) throw wrongValue("name", "a reducer that gives one value, and does not emit", name);
  if (parts.arguments != nullptr || parts.pivot != nullptr || parts.byFields) {
    throw wrongValue("name", "one reducer with no paths, such as \"percentile(95)\", whose values are the input", name);
  }
  parts.countsEmits = false;
  return reduce;
}

}  // namespace

Accumulation::Accumulation(std::string_view name, Value operand, const Setting& setting)
    : root_(setting.root), input_(setting.compile(parse(name, operand, setting))) {
  reduce_.text = name;
  if (name != "$functor") changeParts(reduce_).trusted = true;
  takesNumbers_ = isListed(name, "$sum $avg $stdDevPop $stdDevSamp $median $percentile");
  const Value constant = input_.constant().value_or(0);
  if (takesNumbers_ && constant.isString() && !setting.shared.terms.lenient) {
    throw Error::usage(concat(name, " passes over ", describe(constant),
                              ": a path starts with $, which a shell leaves alone only in 'single quotes'"));
  }
  const Value written = operand["method"].exists() ? operand["input"] : operand;
  takesNumbers_ = takesNumbers_ && written.isString() && !written.bytes().starts_with("$$");
}

/// Returns the input's expression.
Value Accumulation::parse(std::string_view name, Value operand, const Setting& setting) {
  if (isListed(name, kRanked)) return passesOn_ = parseRanked(name, operand, setting);
  if (!isListed(name, kOthers)) {
    throw Error::usage(
        concat("there is no accumulator ", printable(shortened(name)), suggestion(name, concat(kOthers, ' ', kRanked))),
        15952);
  }
  if (operand.isArray()) throw Error::usage(concat(name, " takes one expression here, not an array of them"), 40237);
  if (name == "$count") {
    if (!operand.isObject() || operand.size() != 0) throw wrongValue("the operand of $count", "{}", operand);
    reduce_ = Total<Policy::Mongo>();
    return 1;
  }
  if (name == "$median" || name == "$percentile") {
    const bool many = name == "$percentile";
    expectFields(operand, many ? "input method p" : "input method", many ? 3 : 2);
    if (operand["method"] != "approximate") throw wrongValue("method", "\"approximate\"", operand["method"]);
    reduce_ = percentiles(many ? fractionsOf(operand["p"], setting) : std::vector{0.5}, many);
    return operand["input"];
  }
  if (name == "$accumulator" || name == "$functor") {
    reduce_ = name == "$functor" ? registered(operand, setting.shared.terms.registry) : scripted(operand, setting);
    return operand[name == "$functor" ? "input" : "accumulateArgs"];
  }
  if (name == "$sum") reduce_ = Total<Policy::Mongo>();
  if (name == "$avg") reduce_ = Mean<Policy::Mongo>();
  if (name == "$stdDevPop") reduce_ = Deviation<Policy::Mongo, false>();
  if (name == "$stdDevSamp") reduce_ = Deviation<Policy::Mongo, true>();
  if (partsOf(reduce_).isMade()) return operand;
  if (name == "$min") reduce_ = Chosen<Policy::Mongo, Choice::Least>();
  if (name == "$max") reduce_ = Chosen<Policy::Mongo, Choice::Greatest>();
  if (name == "$first") reduce_ = Chosen<Policy::Mongo, Choice::First>();
  if (name == "$last") reduce_ = Chosen<Policy::Mongo, Choice::Last>();
  if (name == "$push") reduce_ = keepingNull(reducers::push());
  if (name == "$addToSet") reduce_ = keepingNull(reducers::set());
  if (name == "$mergeObjects") reduce_ = mergingObjects();
  return passesOn_ = operand;
}

Value Accumulation::parseRanked(std::string_view name, Value operand, const Setting& setting) {
  const bool sorts = name.starts_with("$top") || name.starts_with("$bottom");
  const bool many = name.ends_with('N');
  expectFields(operand, !sorts ? "input n" : many ? "sortBy output n" : "sortBy output", sorts && many ? 3 : 2);
  rankBy_ = sorts ? RankBy::Sort : isListed(name, "$minN $maxN") ? RankBy::Value : RankBy::Position;
  if (sorts) sortBy_ = SortOrder(expectObject("sortBy", operand["sortBy"]));
  if (const auto count = count_.emplace(ofKey(setting).compile(many ? operand["n"] : 1)).constant())
    wholeOf("n", *count, 1);
  const bool fromEnd = name.starts_with("$bottom") || name == "$lastN";
  reduce_ = Ranked({static_cast<int8_t>(fromEnd || name == "$maxN" ? 1 : -1), fromEnd, many,
                    !sortBy_.empty() && sortBy_.parts()[0].descending});
  return operand[sorts ? "output" : "input"];
}

Value Accumulation::rankOf(Value document, Value value, Buffer& bytes, Arena& arena) const {
  if (rankBy_ == RankBy::Value && value.isNull()) return nullptr;
  bytes.clear();
  Value first = rankBy_ == RankBy::Value ? value : Value();
  if (rankBy_ == RankBy::Value) appendSortKey(bytes, value, false);
  if (rankBy_ == RankBy::Sort) first = sortBy_.appendKey(fieldAt(document, root_), bytes);
  const std::array rank = {Value::fromBytes(Type::Code, arena.copy(bytes.view())), first.isString() ? first : nullptr};
  return Value::arrayOf(arena.copyArray<Value>(rank));
}

ValueColumn Accumulation::evaluate(const Batch& batch, ValueColumn keys, Arena& arena) const {
  const ValueColumn values = input_.evaluate(batch, arena);
  if (!count_) return values;
  const std::span<Value> items = arena.allocateArray<Value>(Batch::kMostRows);
  Buffer bytes;
  const std::optional<Value> fixed = count_->constant();
  for (const size_t row : batch.rows) {
    const int64_t count = wholeOf("n", fixed ? *fixed : count_->evaluate(keyDocument(keys[row]), arena), 1);
    const std::array<Value, 3> item = {nullIfMissing(values[row]),
                                       rankOf(batch.slot(row, 0), values[row], bytes, arena), count};
    items[row] = Value::arrayOf(arena.copyArray<Value>(item));
  }
  return {items.data()};
}

void Accumulation::addDemands(std::vector<PathDemand>& demands) const {
  const size_t first = demands.size();
  mapfold::addDemands(demands, input_);
  if (takesNumbers_ && demands.size() > first) demands.back().types = typeBit(Type::Int32);
  for (const SortOrder::Part& part : sortBy_.parts()) {
    Path& path = demands.emplace_back(PathDemand{root_}).path;
    path.insert(path.end(), part.path.begin(), part.path.end());
  }
}

}  // namespace mapfold::pipeline
