#include "session/update/update.hpp"

#include <algorithm>
#include <set>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "engine/stages/reshaping.hpp"
#include "query/mongo/operands.hpp"
#include "session/fields.hpp"
#include "store/splice.hpp"
#include "value/limits.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

std::string shown(const FieldNames& path) {
  const std::vector<std::string> names(path.begin(), path.end());
  return printable(shortened(joined(names, "."), 200));
}

bool isPositional(std::string_view name) { return name == "$" || (name.starts_with("$[") && name.ends_with(']')); }

FieldNames namesOf(std::string_view path) {
  FieldNames names = split(path, '.');
  if (std::ranges::any_of(names, &std::string_view::empty) || names.empty()) {
    throw refusal(Code::EmptyFieldName, concat("the update path '", shown(names), "' has an empty field name"));
  }
  if (names.size() > kMaxNesting)
    throw refusal(Code::BadValue, concat("the update path ", shown(names), " is too deep"));
  return names;
}

/// New fields are added in the order of their names, with numbers in their own order.
bool comesBefore(const FieldNames& left, const FieldNames& right) {
  const auto rank = [](std::string_view name) {
    return arrayIndex(name) ? std::tuple(std::string_view("0"), name.size(), name) : std::tuple(name, size_t{0}, name);
  };
  return std::ranges::lexicographical_compare(left, right, {}, rank, rank);
}

void checkConflicts(std::vector<FieldNames> paths, Code code) {
  std::ranges::sort(paths);
  for (size_t i = 1; i < paths.size(); ++i) {
    const auto [left, right] = std::ranges::mismatch(paths[i - 1], paths[i]);
    // An array is either updated element by element, or by index.
    if (left != paths[i - 1].end() && left->starts_with("$[") == right->starts_with("$[")) continue;
    throw refusal(
        code, concat(code == Code::NotSingleValueField ? "an upsert cannot set both " : "an update cannot change both ",
                     shown(paths[i - 1]), " and ", shown(paths[i]), ": they conflict"));
  }
}

/// As MongoDB reads a step of an update's path in an array: "01" is 1.
std::optional<size_t> positionOf(std::string_view name) {
  return arrayIndex(name.substr(std::min(name.find_first_not_of('0'), name.size() - 1)));
}

/// A value that is being changed. Only the objects and arrays on the way to a change are taken apart.
class Draft {
 public:
  explicit Draft(Value value = {}, std::string_view name = {}) : value_(value), name_(name) {}

  bool isArray() const { return value_.isArray(); }
  bool isContainer() const { return value_.isArray() || value_.isObject(); }

  /// Null if there is none.
  Draft* child(std::string_view name) {
    if (!isContainer()) return nullptr;
    open();
    if (isArray())
      return positionOf(name).value_or(SIZE_MAX) < children_.size() ? &children_[*positionOf(name)] : nullptr;
    const auto found = std::ranges::find(children_, name, &Draft::name_);
    return found != children_.end() ? &*found : nullptr;
  }
  bool canHave(std::string_view name) const { return value_.isObject() || (isArray() && positionOf(name)); }

  /// For a name that it can have, and has not.
  Draft& add(std::string_view name, Value value) {
    constexpr size_t kMostPadding = 1'500'000;
    open();
    if (isArray()) {
      if (*positionOf(name) - children_.size() > kMostPadding)
        throw failure(Code::BadValue, concat("an array cannot be padded with nulls up to the index ", name));
      children_.resize(*positionOf(name), Draft(nullptr));
    }
    return children_.emplace_back(value, name);
  }
  /// An element becomes null.
  void remove(Draft& part) {
    isArray() ? part.set(nullptr) : void(children_.erase(children_.begin() + (&part - children_.data())));
  }
  void set(Value value) { *this = Draft(value, name_); }

  Value finish(Arena& arena) const {
    if (!isOpen_) return value_;
    if (isArray()) {
      const std::span<Value> elements = arena.allocateArray<Value>(children_.size());
      for (size_t i = 0; i < elements.size(); ++i) elements[i] = children_[i].finish(arena);
      return Value::arrayOf(elements);
    }
    const std::span<Field> fields = arena.allocateArray<Field>(children_.size());
    for (size_t i = 0; i < fields.size(); ++i) fields[i] = {children_[i].name_, children_[i].finish(arena)};
    return Value::objectOf(fields);
  }

 private:
  void open() {
    if (std::exchange(isOpen_, true)) return;
    children_.reserve(value_.size() + 1);
    for (size_t i = 0; i < value_.size(); ++i) {
      isArray() ? children_.emplace_back(value_[i])
                : children_.emplace_back(value_.fields()[i].value, value_.fields()[i].name);
    }
  }

  Value value_;
  std::string_view name_;
  bool isOpen_ = false;
  std::vector<Draft> children_;
};

/// How far a path leads in a document.
struct Reach {
  Reach(Draft& root, const FieldNames& names) : path(names), last(&root) {
    for (; steps < path.size(); ++steps) {
      crossesArray = crossesArray || last->isArray();
      Draft* next = last->child(path[steps]);
      if (next == nullptr) return;
      parent = std::exchange(last, next);
    }
  }

  bool found() const { return steps == path.size(); }
  void checkViable(Arena& arena) const {
    if (found() || last->canHave(path[steps])) return;
    throw failure(Code::PathNotViable,
                  concat("the path ", shown(path), " cannot have its field ", printable(shortened(path[steps])), " in ",
                         describe(last->finish(arena))));
  }
  void set(Value value, Arena& arena) {
    checkViable(arena);
    for (; !found(); ++steps) last = &last->add(path[steps], Value::objectOf({}));
    last->set(value);
  }

  const FieldNames& path;
  Draft* last;
  Draft* parent = nullptr;
  size_t steps = 0;
  bool crossesArray = false;
};

void applyAt(Draft& root, const FieldNames& path, const Modifier& modifier, Arena& arena) {
  Reach reach(root, path);
  if (!reach.found() && modifier.ifMissing != Modifier::IfMissing::Create) {
    if (modifier.ifMissing == Modifier::IfMissing::PassIfViable) reach.checkViable(arena);
    return;
  }
  reach.checkViable(arena);
  Value value;
  try {
    value = modifier.change(reach.found() ? reach.last->finish(arena) : Value(), arena);
  } catch (const Error& error) {
    throw Error(concat(shown(path), ": ", error.what()), error.kind(), error.code());
  }
  value.exists() ? reach.set(value, arena) : reach.parent->remove(*reach.last);
}

void rename(Draft& root, const FieldNames& from, const FieldNames& to, Arena& arena) {
  const Reach source(root, from);
  if (!source.found()) return source.checkViable(arena);
  const Value value = source.last->finish(arena);
  Reach target(root, to);
  if (source.crossesArray || target.crossesArray) {
    throw failure(Code::BadValue, concat("$rename cannot move ", shown(from), " to ", shown(to), " through an array"));
  }
  target.set(value, arena);
  const Reach again(root, from);
  again.parent->remove(*again.last);
}

/// The fields that a query sets equal to a value.
std::vector<Field> equalitiesOf(Value query) {
  std::vector<Field> equalities;
  const auto isValue = [](Value condition) { return condition.type() != Type::Regex && !holdsOperators(condition); };
  for (const auto& [path, condition] : conditionsOf(query)) {
    if (isValue(condition)) equalities.emplace_back(path, condition);
    if (!holdsOperators(condition)) continue;
    for (const Field& operation : condition.fields()) {
      if (const Value value = equalValueOf(operation); value.exists()) equalities.emplace_back(path, value);
      if (operation.name != "$all") continue;
      for (const Value each : operation.value.elements()) {
        if (isValue(each)) equalities.emplace_back(path, each);
      }
    }
  }
  return equalities;
}

/// The name that all paths of an array filter start with.
void findIdentifier(Value filter, std::string_view& identifier) {
  for (const auto& [name, value] : filter.fields()) {
    if (isListed(name, "$and $or $nor")) {
      for (const Value inner : value.elements()) findIdentifier(inner, identifier);
      continue;
    }
    const std::string_view first = name.substr(0, name.find('.'));
    if (first.empty() || first[0] < 'a' || first[0] > 'z' || (!identifier.empty() && identifier != first)) {
      throw refusal(Code::FailedToParse, "all paths of an array filter must start with one lower-case name");
    }
    identifier = first;
  }
}

void checkSameId(Value before, Value after) {
  if (before.exists() == after.exists() && before == after && !after.isArray()) return;
  throw failure(Code::ImmutableField, "an update cannot change the immutable field _id: insert a new document");
}

void checkTopLevelNames(Value document, Value before) {
  for (const Field& field : document.fields()) {
    if (!field.name.starts_with('$') || isListed(field.name, "$ref $id $db") || before[field.name].exists()) continue;
    throw refusal(Code::DollarPrefixedFieldName,
                  concat("an update cannot store the field ", printable(shortened(field.name)),
                         ": give either operators or a whole document"));
  }
}

}  // namespace

Update::Update(Value query, Value update, Value arrayFilters, const ExprEnvironment& environment) : query_(query) {
  if (update.isArray()) {
    if (arrayFilters.size() != 0) throw refusal(Code::FailedToParse, "an update by a pipeline takes no arrayFilters");
    pipeline_.emplace(update, environment);
    return;
  }
  if (!update.isObject())
    throw refusal(Code::FailedToParse, concat("an update must be an object, not ", describe(update)));
  if (!holdsOperators(update)) {
    checkTopLevelNames(update, {});
    replacement_ = update;
    return;
  }
  readArrayFilters(arrayFilters);
  for (const auto& [name, operands] : update.fields()) addOperations(name, operands);
  std::vector<FieldNames> paths;
  std::set<std::string_view> identifiers;
  for (const Operation& operation : operations_) {
    paths.push_back(operation.path);
    if (!operation.source.empty()) paths.push_back(operation.source);
    if (isPositional(operation.path[0]) || std::ranges::count(operation.path, "$") > 1) {
      throw refusal(Code::BadValue, concat("the path ", shown(operation.path), " has a $ where no array can stand"));
    }
    for (const std::string_view name : operation.path) {
      if (name == "$" && !positional_) positional_.emplace(query);
      if (isPositional(name) && name.size() > 3) identifiers.insert(name.substr(2, name.size() - 3));
    }
  }
  for (const std::string_view name : identifiers) {
    if (!arrayFilters_.contains(name))
      throw refusal(Code::BadValue, concat("no array filter is for ", printable(name)));
  }
  checkConflicts(std::move(paths), Code::ConflictingUpdateOperators);
  if (identifiers.size() != arrayFilters_.size()) throw refusal(Code::FailedToParse, "an array filter is not used");
}

void Update::readArrayFilters(Value filters) {
  if (!filters.isNull() && !filters.isArray()) throw refusal(Code::TypeMismatch, "arrayFilters must be an array");
  for (const Value each : filters.elements()) {
    const Filter filter(Fields(each, "an array filter").all());
    std::string_view identifier;
    findIdentifier(each, identifier);
    if (identifier.empty() || !arrayFilters_.emplace(identifier, filter).second) {
      throw refusal(Code::FailedToParse, "each array filter needs a name of its own");
    }
  }
}

void Update::addOperations(std::string_view name, Value operands) {
  checkUpdateOperator(name);
  if (!operands.isObject()) {
    throw refusal(Code::FailedToParse, concat(name, " takes an object of fields, not ", describe(operands)));
  }
  for (const auto& [path, operand] : operands.fields()) {
    if (name != "$rename") {
      operations_.push_back({namesOf(path), compileModifier(name, operand), {}, name == "$setOnInsert"});
      continue;
    }
    if (!operand.isString() || operand.bytes().find('\0') != std::string_view::npos) {
      throw refusal(Code::BadValue, concat("$rename takes the new name as a string, not ", describe(operand)));
    }
    const Operation& move = operations_.emplace_back(Operation{namesOf(operand.bytes()), Modifier(), namesOf(path)});
    if (std::ranges::any_of(move.path, isPositional) || std::ranges::any_of(move.source, isPositional)) {
      throw refusal(Code::BadValue, "$rename cannot reach into arrays");
    }
    checkConflicts({move.path, move.source}, Code::BadValue);
  }
}

/// Spells out `$`, `$[]` and `$[name]` as indexes. `path` is the part that is done, and leads to `value`.
void Update::addTargets(const Operation& operation, FieldNames& path, Value value, Value document, Arena& arena,
                        std::vector<Target>& targets) const {
  if (path.size() == operation.path.size()) return targets.push_back({path, &operation});
  const auto follow = [&](std::string_view name) {
    path.push_back(name);
    const Value next = value.isArray() ? value[positionOf(name).value_or(SIZE_MAX)] : value[name];
    addTargets(operation, path, next, document, arena, targets);
    path.pop_back();
  };
  const std::string_view name = operation.path[path.size()];
  if (!isPositional(name)) return follow(name);
  if (name == "$") {
    const auto index = positional_->find(document, arena);
    if (!index)
      throw failure(Code::BadValue,
                    concat("the query matched no array's element for the $ in ", shown(operation.path)));
    return follow(arena.copy(std::to_string(*index)));
  }
  if (!value.isArray()) {
    throw failure(Code::BadValue,
                  concat(printable(name), " needs an array at ", shown(path), ", not ", describe(value)));
  }
  const std::string_view identifier = name.substr(2, name.size() - 3);
  for (size_t i = 0; i < value.size(); ++i) {
    const Field named{identifier, value[i]};
    if (identifier.empty() ||
        arrayFilters_.find(identifier)->second.matches(Document(Value::objectOf({&named, 1})), arena)) {
      follow(arena.copy(std::to_string(i)));
    }
  }
}

Value Update::modify(Value document, bool inserts, Arena& arena) const {
  std::vector<Target> targets;
  for (const Operation& operation : operations_) {
    FieldNames path;
    addTargets(operation, path, document, inserts ? Value::objectOf({}) : document, arena, targets);
  }
  if (positional_ || !arrayFilters_.empty()) {
    std::vector<FieldNames> paths;
    paths.reserve(targets.size());
    for (const Target& target : targets) paths.push_back(target.path);
    checkConflicts(std::move(paths), Code::ConflictingUpdateOperators);
  }
  std::ranges::stable_sort(targets, comesBefore, &Target::path);
  Draft root(document);
  for (const auto& [path, operation] : targets) {
    if (operation->onlyOnInsert && !inserts) continue;
    operation->source.empty() ? applyAt(root, path, operation->modifier, arena)
                              : rename(root, operation->source, path, arena);
  }
  const Value result = root.finish(arena);
  checkTopLevelNames(result, document);
  return result;
}

Value Update::apply(Value document, Arena& arena) const {
  if (!document.isObject()) throw failure(Code::TypeMismatch, concat(describe(document), " is no object to update"));
  const Value id = document["_id"];
  const bool isWhole = replaces() || pipeline_;
  Value result = !isWhole    ? modify(document, false, arena)
                 : pipeline_ ? pipeline_->apply(document, arena)
                             : replacement_;
  if (isWhole && id.exists()) result = withIdFirst(result, result["_id"].exists() ? result["_id"] : id, arena);
  if (!isIdentical(id, result["_id"])) checkSameId(id, result["_id"]);
  return result;
}

Value Update::makeNew(Arena& arena) const {
  std::vector<Field> equalities = equalitiesOf(query_);
  if (replaces()) std::erase_if(equalities, [](const Field& field) { return split(field.name, '.')[0] != "_id"; });
  std::vector<std::pair<FieldNames, Value>> seeds;
  std::vector<FieldNames> paths;
  paths.reserve(equalities.size());
  for (const auto& [name, value] : equalities) paths.push_back(seeds.emplace_back(namesOf(name), value).first);
  checkConflicts(std::move(paths), Code::NotSingleValueField);
  std::ranges::sort(seeds, comesBefore, &std::pair<FieldNames, Value>::first);
  Draft root(Value::objectOf({}));
  for (const auto& [path, value] : seeds) Reach(root, path).set(value, arena);
  const Value seed = root.finish(arena);
  if ((replaces() || pipeline_) && seed["_id"].exists()) return apply(seed, arena);
  if (replaces() || pipeline_) return pipeline_ ? pipeline_->apply(seed, arena) : replacement_;
  const Value result = modify(seed, true, arena);
  if (seed["_id"].exists() && !isIdentical(seed["_id"], result["_id"])) checkSameId(seed["_id"], result["_id"]);
  return result;
}

}  // namespace mapfold
