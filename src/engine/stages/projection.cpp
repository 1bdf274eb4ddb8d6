#include "engine/stages/projection.hpp"

#include <algorithm>

#include "engine/stages/growth_limit.hpp"
#include "engine/stages/reshaping.hpp"
#include "query/mongo/operands.hpp"
#include "query/mongo/operators.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

void addUnder(Path& path, const PathSet& inner, PathSet& paths) {
  if (inner.isAll()) return paths.add(path);
  for (const PathSet::Branch& branch : inner.branches()) {
    path.emplace_back(branch.name);
    addUnder(path, branch.inner, paths);
    path.pop_back();
  }
}

Value narrowed(Value value, const PathSet& kept, Arena& arena) {
  if (kept.isAll() || !value.isObject()) return value;
  const std::span<Field> fields = arena.allocateArray<Field>(value.size());
  size_t count = 0;
  for (const Field& field : value.fields()) {
    if (const PathSet* inner = wantedOf(kept, field.name))
      fields[count++] = {field.name, narrowed(field.value, *inner, arena)};
  }
  return Value::objectOf(fields.first(count));
}

class ProjectionStep final : public ReshapingStep {
 public:
  ProjectionStep(const Projection& projection, const std::string& label, const Runtime& runtime, const Locator& locator)
      : ReshapingStep(locator),
        projection_(projection),
        label_(label),
        limit_(runtime),
        columns_(projection.expressions().size()),
        computed_(columns_.size()) {}

 private:
  bool reshape(const Batch& batch, BatchBuilder& builder, Arena& arena) override {
    const auto compute = [&](const Batch& some) {
      for (size_t i = 0; i < columns_.size(); ++i) columns_[i] = projection_.expressions()[i].evaluate(some, arena);
      return true;
    };
    return computeThenUse(batch, label_, compute, [&](const Batch& some, bool /*computed*/) {
      return std::ranges::all_of(some.rows, [&](size_t row) {
        for (size_t i = 0; i < columns_.size(); ++i) computed_[i] = columns_[i][row];
        const auto build = [&] {
          const Value made = projection_.build(some.slot(row, 0), computed_.data(), builder.arena());
          // To weigh a value that lies in a file would bring all of it into memory.
          if (some.backing == nullptr && limit_.mayBePassedBy(computed_))
            limit_.check(completed(some.slot(row, 0), arena), made);
          return made;
        };
        return builder.add(placed(some, row, label_, build), some.marks[row]);
      });
    });
  }

  const Projection& projection_;
  const std::string& label_;
  const GrowthLimit limit_;
  std::vector<ValueColumn> columns_;
  std::vector<Value> computed_;
};

}  // namespace

const Projection::Node* Projection::Node::find(std::string_view name) const {
  for (const Node& child : children) {
    if (child.step.name.equals(name)) return &child;
  }
  return nullptr;
}

Projection Projection::ofProject(Value fields, const ExprEnvironment& environment) {
  if (expectObject("a projection", fields).size() == 0) throw Error::usage("it needs at least one field");
  Projection projection(Mode::Include);
  std::optional<Mode> decided;
  projection.addFields(fields, {}, environment, decided);
  const Value id = fields["_id"];
  const bool idIsFlag = id.isNumber() || id.type() == Type::Bool;
  const bool keepsId = !idIsFlag || isTruthy(id);
  projection.mode_ = decided.value_or(keepsId ? Mode::Include : Mode::Exclude);
  if (keepsId == (projection.mode_ == Mode::Include) && (idIsFlag || projection.root_.find("_id") == nullptr)) {
    projection.addLeaf({PathStep("_id")}, Node::Kind::Listed);
  }
  const auto isComputed = [](const Node& child) { return child.kind == Node::Kind::Computed; };
  projection.keepsNothing_ =
      projection.mode_ == Mode::Include && std::ranges::all_of(projection.root_.children, isComputed);
  return projection;
}

Projection Projection::ofSet(Value fields, const ExprEnvironment& environment) {
  Projection projection(Mode::Set);
  std::optional<Mode> unused;
  projection.addFields(expectObject("its operand", fields), {}, environment, unused);
  return projection;
}

std::optional<Projection> Projection::ofStage(std::string_view name, Value operand,
                                              const ExprEnvironment& environment) {
  if (name == "$project") return ofProject(operand, environment);
  if (name == "$set" || name == "$addFields") return ofSet(operand, environment);
  if (name == "$unset") {
    Projection projection(Mode::Exclude);
    for (const Value text : operand.isArray() && operand.size() != 0 ? operand.elements() : std::span(&operand, 1)) {
      const Path path = pathOf("a path", text);
      projection.addLeaf(path, Node::Kind::Listed);
      projection.demands_.push_back({path, text == "_id"});
    }
    return projection;
  }
  if (name != "$replaceRoot" && name != "$replaceWith") return std::nullopt;
  if (name == "$replaceRoot") expectFields(operand, "newRoot", 1);
  Projection projection(Mode::Replace);
  projection.addExpression(name == "$replaceRoot" ? operand["newRoot"] : operand, environment);
  return projection;
}

void Projection::addFields(Value fields, const Path& above, const ExprEnvironment& environment,
                           std::optional<Mode>& decided) {
  for (const auto& [name, value] : fields.fields()) {
    Path path = above;
    std::ranges::move(pathOf("a field's name", name), std::back_inserter(path));
    if (path.size() > kMaxNesting) throw Error::usage(concat("fields nest ", kMaxNesting, " deep at most"));
    if (value.isObject() && !isOperation(value) && (value.size() != 0 || mode_ != Mode::Set)) {
      if (value.size() == 0)
        throw Error::usage(concat(printable(name), " is {}: for that value, write {$literal: {}}"));
      addFields(value, path, environment, decided);
      continue;
    }
    const bool isFlag = mode_ != Mode::Set && (value.isNumber() || value.type() == Type::Bool);
    if (isFlag && above.empty() && name == "_id") continue;
    const Mode asked = isFlag && !isTruthy(value) ? Mode::Exclude : Mode::Include;
    if (std::exchange(decided, asked).value_or(asked) != asked) {
      throw Error::usage(concat("it cannot both keep and drop fields other than _id, as it would with ",
                                printable(dottedPath(path)), ": drop them in an $unset of their own"),
                         asked == Mode::Exclude ? 31254 : 31253);
    }
    addLeaf(path, isFlag ? Node::Kind::Listed : Node::Kind::Computed);
    isFlag ? demands_.push_back({path}) : addExpression(value, environment);
  }
}

void Projection::addLeaf(const Path& path, Node::Kind kind) {
  Node* node = &root_;
  for (const PathStep& step : path) {
    node->computes = node->computes || kind == Node::Kind::Computed;
    const Node* known = node->find(step.name.text());
    if (known != nullptr && (known->kind != Node::Kind::Nested || &step == &path.back())) {
      throw Error::usage(concat("the path ", printable(dottedPath(path)), " overlaps another: keep one of them"),
                         31250);
    }
    node = known != nullptr ? &node->children[static_cast<size_t>(known - node->children.data())]
                            : &node->children.emplace_back(Node{step});
  }
  node->kind = kind;
  node->computes = kind == Node::Kind::Computed;
  node->expression = expressions_.size();
}

void Projection::addExpression(Value source, const ExprEnvironment& environment) {
  addDemands(demands_, expressions_.emplace_back(source, environment));
  sources_.emplace_back(source);
}

Value Projection::apply(const Document& document, Arena& arena) const {
  const std::span<Value> computed = arena.allocateArray<Value>(expressions_.size());
  for (size_t i = 0; i < computed.size(); ++i) computed[i] = expressions_[i].evaluate(document, arena);
  return build(document, computed.data(), arena);
}

Value Projection::build(Value document, const Value* computed, Arena& arena) const {
  if (keepsNothing_ && document.isObject()) return applyTo(root_, Value::objectOf({}), computed, arena);
  if (mode_ == Mode::Narrow) return narrowed(completed(document, arena), kept_, arena);
  if (mode_ != Mode::Replace) return applyTo(root_, editable(document, arena), computed, arena);
  if (computed[0].isObject()) return computed[0];
  throw Error(concat("the new document must be an object, not ", describe(computed[0]),
                     ": $match those that have one, or give a default with $ifNull"),
              Error::Kind::Job, 40228);
}

/// Fields of the input keep their order, and new ones follow. A path steps through arrays at any depth.
Value Projection::applyTo(const Node& node, Value value, const Value* computed, Arena& arena) const {
  if (value.isArray()) {
    const std::span<Value> elements = arena.allocateArray<Value>(value.size());
    size_t count = 0;
    for (const Value element : value.elements()) {
      if (const Value made = applyTo(node, element, computed, arena); made.exists()) elements[count++] = made;
    }
    return Value::arrayOf(elements.first(count));
  }
  if (!value.isObject() && !node.computes) return mode_ == Mode::Include ? Value() : value;
  const std::span<const Field> old = value.isObject() ? value.fields() : std::span<const Field>();
  const bool keepsRest = keepsOthers();
  const std::span<Field> fields = arena.allocateArray<Field>((keepsRest ? old.size() : 0) + node.children.size());
  size_t count = 0;
  const auto put = [&](std::string_view name, Value made) {
    if (made.exists()) fields[count++] = {name, made};
  };
  const auto make = [&](const Node& child, Value before) {
    if (child.kind == Node::Kind::Nested) return applyTo(child, before, computed, arena);
    return child.kind == Node::Kind::Computed ? computed[child.expression] : keepsRest ? Value() : before;
  };
  const auto staysInPlace = [&](const Node& child) { return keepsRest || child.kind != Node::Kind::Computed; };
  for (const Field& field : old) {
    const Node* child = node.find(field.name);
    if (child == nullptr ? keepsRest : staysInPlace(*child))
      put(field.name, child != nullptr ? make(*child, field.value) : field.value);
  }
  for (const Node& child : node.children) {
    if (child.computes && !(staysInPlace(child) && child.step.fieldOf(value).exists()))
      put(child.step.name.text(), make(child, {}));
  }
  return Value::objectOf(fields.first(count));
}

std::optional<Projection> Projection::earlyPart(const PathSet& wanted, const PathSet& needed) const {
  Projection early(mode_ == Mode::Include ? Mode::Narrow : Mode::Exclude);
  if (mode_ == Mode::Include) {
    early.kept_ = reads(wanted, false);
    if (early.kept_ == reads(wanted)) return std::nullopt;
    early.kept_.add(needed);
    return early;
  }
  if (mode_ != Mode::Exclude) return std::nullopt;
  const PathSet read = reads(wanted);
  Path path;
  const auto addUnneeded = [&](const auto& self, const Node& node) -> void {
    for (const Node& child : node.children) {
      path.push_back(child.step);
      if (child.kind == Node::Kind::Nested) {
        self(self, child);
      } else if (wantedOf(needed, path) == nullptr && wantedOf(read, path) != nullptr) {
        early.addLeaf(path, Node::Kind::Listed);
      }
      path.pop_back();
    }
  };
  addUnneeded(addUnneeded, root_);
  return early.root_.children.empty() ? std::nullopt : std::optional(std::move(early));
}

PathSet Projection::reads(const PathSet& wanted, bool inOrder) const {
  PathSet paths;
  Path path;
  if (mode_ == Mode::Include) {
    addReads(root_, wanted, inOrder, path, paths);
  } else if (mode_ != Mode::Replace) {
    if (wanted.isAll()) return wanted;
    for (const PathSet::Branch& branch : wanted.branches()) {
      path = {PathStep(branch.name)};
      const Node* child = root_.find(branch.name);
      if (child == nullptr || child->kind == Node::Kind::Nested) addUnder(path, branch.inner, paths);
    }
  }
  for (const Expr& expression : expressions_) paths.add(expression.paths());
  return paths;
}

void Projection::addReads(const Node& node, const PathSet& wanted, bool inOrder, Path& path, PathSet& reads) {
  // Only the whole object tells the order of its fields.
  const auto isRead = [](const Node& child) { return child.kind != Node::Kind::Computed; };
  if (inOrder && wanted.isAll() && std::ranges::count_if(node.children, isRead) > 1) return reads.add(path);
  bool any = path.empty();
  for (const Node& child : node.children) {
    const PathSet* inner = wantedOf(wanted, child.step.name.text());
    if (inner == nullptr || !isRead(child)) continue;
    any = true;
    path.push_back(child.step);
    child.kind == Node::Kind::Nested ? addReads(child, *inner, inOrder, path, reads) : addUnder(path, *inner, reads);
    path.pop_back();
  }
  if (any) return;
  // Any path in it tells whether it is an object, an array or neither.
  path.push_back(node.children[0].step);
  reads.add(path);
  path.pop_back();
}

Lead Projection::trace(PathDemand& demand) const {
  if (mode_ == Mode::Replace) return traceInto(sources_[0], 0, demand);
  const Node* node = &root_;
  for (size_t steps = 0; steps < demand.path.size();) {
    const PathStep& step = demand.path[steps++];
    const Node* child = node->find(step.name.text());
    if (child == nullptr && step.isIndex()) return Lead::Unknown;
    if (child == nullptr) return mode_ == Mode::Include ? Lead::Here : Lead::Before;
    if (child->kind == Node::Kind::Computed) return traceInto(sources_[child->expression], steps, demand);
    if (child->kind == Node::Kind::Listed) return mode_ == Mode::Include ? Lead::Before : Lead::Here;
    node = child;
  }
  return node->computes ? madeHere(demand) : Lead::Before;
}

std::unique_ptr<Source> projectionStage(const Projection& projection, Opening opening) {
  return throughSteps(opening,
                      [&projection, &label = opening.label, &runtime = opening.run.runtime](const Locator& locator) {
                        return std::make_unique<ProjectionStep>(projection, label, runtime, locator);
                      });
}

}  // namespace mapfold
