#include "pipeline/target.hpp"

#include <algorithm>
#include <array>

#include "base/codes.hpp"
#include "base/lasting.hpp"
#include "engine/plan/running.hpp"
#include "engine/stages/reshaping.hpp"
#include "query/mongo/operands.hpp"
#include "query/mongo/operators.hpp"
#include "store/collection_editor.hpp"
#include "store/collection_writer.hpp"
#include "store/splice.hpp"

namespace mapfold::pipeline {
namespace {

/// Of documents that are arrays, by their first elements. Ties keep their order. Each is sorted inside an array, where
/// the strict check of order, which nobody has asked for, does not look.
std::shared_ptr<const Spool> sortedByFirst(const Runtime& runtime, std::shared_ptr<const Spool> rows) {
  Plan plan;
  const auto pick = [](Value row, Value* values) { *values = Value::arrayOf(row.elements().first(1)); };
  plan.add(op::Sort{{.parts = {{}}, .pick = pick}});
  const auto takeRows = [&](const PathSet&) { return Spool::source(std::move(rows)); };
  return spooled(runtime, "", [&](const Output& sorted) { runPlan(plan, runtime, takeRows, sorted); });
}

/// Refuses what no collection can hold.
class IdCheck {
 public:
  explicit IdCheck(const Runtime& runtime) : runtime_(runtime), ids_(std::make_shared<Spool>(runtime, "")) {}

  void add(Value document) {
    const Value id = document["_id"];
    if (id.isArray())
      throw failure(Code::InvalidIdField, concat("the _id of a stored document cannot be ", describe(id)));
    if (!id.exists()) return;
    ids_->add(Value::arrayOf({&id, 1}));
    rising_ = rising_ && (!last_.exists() || last_ < id);
    if (rising_) last_ = id;
  }

  void finish() {
    if (rising_) return;
    ids_->finish();
    const auto sorted = sortedByFirst(runtime_, std::move(ids_));
    last_ = {};
    Spool::Cursor cursor(*sorted);
    for (Value row = cursor.next(); row.exists(); last_ = row[0], row = cursor.next()) {
      if (!last_.exists() || last_ != row[0]) continue;
      throw failure(Code::DuplicateKey, concat("two documents would have the _id ", shortened(last_.toString()),
                                               ", so nothing was stored: give each its own, or {$unset: \"_id\"}"));
    }
  }

 private:
  const Runtime& runtime_;
  std::shared_ptr<Spool> ids_;
  OwnedValue last_;
  bool rising_ = true;
};

std::string_view choiceOf(std::string_view what, Value value, std::string_view choices) {
  if (value.isString() && isListed(value.bytes(), choices)) return value.bytes();
  throw wrongValue(what, concat("one of ", choices), value);
}

}  // namespace

Target::Target(std::string_view name, Value operand, const Setting& setting) : setting_(setting) {
  Value into = operand;
  if (name == "$merge") {
    parseMerge(operand);
    if (operand.isObject()) into = operand["into"];
  }
  const auto [database, collection] = collectionName(into);
  collection_ = setting.shared.terms.write(database, collection);
}

void Target::parseMerge(Value operand) {
  if (operand.isObject()) expectFields(operand, "into on let whenMatched whenNotMatched", 1);
  const Value on = operand["on"].exists() ? operand["on"] : "_id";
  for (const Value path : on.isArray() && on.size() != 0 ? on.elements() : std::span(&on, 1))
    on_.push_back(pathOf("on", path));
  const Value matched = operand["whenMatched"];
  if (matched.isArray()) {
    const OwnedValue let = operand["let"].exists() ? operand["let"] : view(object({}));
    std::vector<Field> variables(expectObject("let", let).fields().begin(), let.fields().end());
    if (!let["new"].exists()) variables.emplace_back("new", "$$ROOT");
    for (const Field& variable : variables) let_.push_back(setting_.compile(variable.value));
    setting_.variables = setting_.with(Value::objectOf(variables)).variables;
    rewrite_.emplace(matched, setting_.environment());
  } else if (operand["let"].exists()) {
    throw Error::usage("let goes with a pipeline as whenMatched");
  } else if (matched.exists()) {
    whenMatched_ = choiceOf("whenMatched", matched, "replace keepExisting merge fail");
  }
  if (const Value unmatched = operand["whenNotMatched"]; unmatched.exists()) {
    whenNotMatched_ = choiceOf("whenNotMatched", unmatched, "insert discard fail");
  }
}

uint64_t Target::write(const std::shared_ptr<const Spool>& results) const {
  try {
    return replaces() ? replace(*results) : merge(*results);
  } catch (const Error&) {
    blame(replaces() ? "$out" : "$merge");
  }
}

/// A stored document has its `_id` first.
Value Target::withId(Value document, Arena& arena) const {
  const auto& newId = setting_.shared.terms.newId;
  Value id = editable(document, arena)["_id"];
  if (!id.exists() && newId) id = deepCopy(view(newId()), arena);
  return id.exists() ? withIdFirst(document, id, arena) : document;
}

uint64_t Target::replace(const Spool& results) const {
  const Runtime& runtime = setting_.shared.runtime;
  const WriteTurn turn(collection_.folder, collection_.name, runtime.interrupt);
  CollectionWriter writer(turn, runtime.interrupt);
  IdCheck ids(runtime);
  Arena arena;
  Spool::Cursor cursor(results);
  for (Value result = cursor.next(); result.exists(); result = cursor.next(), arena.reset()) {
    ids.add(result);
    writer.keep(withinLimit(withId(result, arena), setting_.shared.terms.mostDocumentBytes));
  }
  ids.finish();
  return writer.commit();
}

std::shared_ptr<const Spool> Target::numbered(const WriteTurn& turn, const Spool& results,
                                              uint64_t& storedCount) const {
  const Runtime& runtime = setting_.shared.runtime;
  auto rows = std::make_shared<Spool>(runtime, "");
  uint64_t number = 0;
  std::vector<Value> key(on_.size());
  // One that matches nothing has its number as its key.
  const auto add = [&](Value document, bool isResult) {
    bool matches = true;
    for (size_t i = 0; i < key.size(); ++i) {
      key[i] = fieldAt(document, on_[i]);
      const bool isId = dottedPath(on_[i]) == "_id";
      if (isId ? key[i].exists() : !key[i].isNull() && !key[i].isArray()) continue;
      matches = false;
      if (!isResult || isId) continue;
      throw Error(concat("a result has ", describe(key[i]), " as ", printable(dottedPath(on_[i])),
                         ", by which it is to be matched: $match those that have a single value"),
                  Error::Kind::Job, 51132);
    }
    rows->add(Value::arrayOf(std::array<Value, 3>{matches ? Value::arrayOf(key) : number, number, document}));
    ++number;
  };
  if (turn.exists()) {
    runPlan(Plan(), runtime, CollectionData{.paths = {turn.file()}}.opener(runtime),
            visiting([&](Value stored) { add(stored, false); }));
  }
  storedCount = number;
  Spool::Cursor cursor(results);
  for (Value result = cursor.next(); result.exists(); result = cursor.next()) add(result, true);
  rows->finish();
  return rows;
}

Value Target::matched(Value stored, Value fresh, Arena& arena) const {
  if (whenMatched_ == "keepExisting") return stored;
  Value made = fresh;
  if (rewrite_) {
    const auto variables = std::span(setting_.variables).last(let_.size());
    for (size_t i = 0; i < let_.size(); ++i) variables[i]->value = let_[i].evaluate(Document(fresh), arena);
    made = rewrite_->apply(stored, arena);
  } else if (whenMatched_ == "merge") {
    made = mergeObjects(std::array{stored, fresh}, arena);
  }
  static const Path& kId = lasting(splitPath("_id"));
  const Value id = stored["_id"];
  if (!id.exists()) return made;
  if (!made["_id"].exists() || made["_id"] == id) return withId(withField(made, kId, id, arena), arena);
  throw failure(Code::ImmutableField, concat("it would change the _id ", shortened(id.toString()), " to ",
                                             shortened(made["_id"].toString()), ": add {$unset: \"_id\"} before it"));
}

/// Stored documents keep their order, and new ones follow. Results with one key take effect one after another.
uint64_t Target::merge(const Spool& results) const {
  const Runtime& runtime = setting_.shared.runtime;
  const WriteTurn turn(collection_.folder, collection_.name, runtime.interrupt);
  const Scripts::Hold hold(setting_.shared.scripts);
  uint64_t storedCount = 0;
  auto merged = std::make_shared<Spool>(runtime, "");
  {
    const auto byKey = sortedByFirst(runtime, numbered(turn, results, storedCount));
    Spool::Cursor cursor(*byKey);
    Arena arena;
    for (Value row = cursor.next(); row.exists();) {
      runtime.interrupt.check();
      const OwnedValue key = row[0];
      const auto shown = [&] { return shortened((key.size() == 1 ? key[0] : view(key)).toString()); };
      const uint64_t number = row[1].asInt();
      OwnedValue current;
      size_t stored = 0;
      for (; row.exists() && row[0] == key; row = cursor.next(), arena.reset()) {
        if (row[1] < storedCount) {
          if (stored++ != 0) merged->add(Value::arrayOf(row.elements().subspan(1)));
          if (stored == 1) current = row[2];
        } else if (stored > 1) {
          throw Error(concat(turn.file().string(), " has the key ", shown(),
                             " twice, so a result has no one place to go: remove one, or add a field to on"));
        } else if (current.exists() && whenMatched_ == "fail") {
          throw failure(Code::DuplicateKey, concat("the key ", shown(), " is taken, and whenMatched is \"fail\""));
        } else if (current.exists()) {
          current = matched(current, row[2], arena);
        } else if (whenNotMatched_ == "fail") {
          throw Error(concat("nothing matches ", shortened(row[2].toString()), ", and whenNotMatched is \"fail\""),
                      Error::Kind::Job, 13113);
        } else if (whenNotMatched_ == "insert") {
          current = withId(row[2], arena);
        }
      }
      if (current.exists()) merged->add(Value::arrayOf(std::array<Value, 2>{number, current}));
    }
  }
  merged->finish();
  const auto inOrder = sortedByFirst(runtime, std::move(merged));
  CollectionEditor editor(turn, runtime.interrupt, runtime.maxDocumentBytes());
  IdCheck ids(runtime);
  const bool byId = on_.size() == 1 && dottedPath(on_[0]) == "_id";
  Spool::Cursor cursor(*inOrder);
  for (Value row = cursor.next(); row.exists(); row = cursor.next()) {
    if (!byId || (row[0] >= storedCount && row[1]["_id"].isArray())) ids.add(row[1]);
    if (row[0] >= storedCount) {
      editor.add(withinLimit(row[1], setting_.shared.terms.mostDocumentBytes));
    } else if (!isIdentical(editor.next(), row[1])) {
      editor.replace(withinLimit(row[1], setting_.shared.terms.mostDocumentBytes));
    }
  }
  ids.finish();
  editor.commit();
  return inOrder->size();
}

}  // namespace mapfold::pipeline
