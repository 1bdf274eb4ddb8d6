#include <algorithm>

#include "api/collection_state.hpp"
#include "api/job.hpp"
#include "api/selection.hpp"
#include "base/option_names.hpp"
#include "engine/checks/wrong_calls.hpp"
#include "mapfold/join.hpp"
#include "query/language/added_calls.hpp"

namespace mapfold {
namespace {

struct SideKey {
  SideKey(const std::string& text, const Registry* registry) : syntax(parse(text, registry)) {}

  static Syntax parse(const std::string& text, const Registry* registry) {
    if (text.empty()) throw Error::usage(concat("a join needs a path for each side, as in ", option("--on", "id")));
    Syntax parsed = parseSyntax(text, registry);
    if (parsed.kind != Syntax::Kind::Literal) return parsed;
    throw Error::usage(
        concat(option("--on"), " takes a path, but ", text, " is a constant; an odd name goes in `backticks`"));
  }

  bool composite() const { return syntax.kind == Syntax::Kind::Array || syntax.kind == Syntax::Kind::Object; }
  std::vector<std::string> parts() const {
    std::vector<std::string> texts;
    for (const Syntax& part : composite() && syntax.children.size() > 1 && !syntax.hasSpread()
                                  ? std::span(syntax.children)
                                  : std::span(&syntax, 1))
      texts.push_back(part.text);
    return texts;
  }

  Syntax syntax;
};

void checkShapes(const SideKey& left, const SideKey& right) {
  if (!left.composite() || !right.composite()) return;
  if (left.syntax.names == right.syntax.names && left.syntax.children.size() == right.syntax.children.size()) return;
  throw Error::usage(concat(left.syntax.text, " can never equal ", right.syntax.text,
                            ": write two lists of the same length, as in [shop, day]=[shop_id, date]"));
}

bool readsStandardInput(const CollectionData& data) { return std::ranges::count(data.paths, "-") != 0; }

Job joinJob(const Collection& left, const Collection& right, const JoinOptions& options) {
  const SideKey leftKey(options.on, options.registry);
  const SideKey rightKey(options.rightOn.empty() ? options.on : options.rightOn, options.registry);
  checkShapes(leftKey, rightKey);
  if (options.out.mode == Out::Mode::Merge || options.out.mode == Out::Mode::Reduce) {
    throw Error::usage("keys repeat in a join's results, so they can only replace a collection");
  }
  if (readsStandardInput(dataOf(left)) && readsStandardInput(dataOf(right))) {
    throw Error::usage("only one side of a join can be standard input");
  }

  const TimeZone zone(options.timezone);
  Job job(options.execution, {.on = !options.lenient, .zone = zone});
  const auto side = [&](const SideKey& key, JoinKind keeping) {
    if (!options.lenient) checkExpression(key.syntax);
    return JoinSide{RowSelector({&key.syntax, 1}, zone), key.parts(),
                    options.kind == keeping || options.kind == JoinKind::Full};
  };
  const op::Join rules{side(leftKey, JoinKind::Left), side(rightKey, JoinKind::Right),
                       leftKey.composite() || rightKey.composite()};
  Node& node = job.plan.add(rules, "join", concat("on ", leftKey.syntax.text, " = ", rightKey.syntax.text));
  node.branches.emplace_back().scan = dataOf(right).scan(*job.runtime);
  addSelection(job.plan, {.select = options.select, .zone = zone, .ofResults = true, .registry = options.registry});
  job.sink = Sink::of(*job.runtime, options.out, true);
  return job;
}

}  // namespace

Response join(const Collection& left, const Collection& right, const JoinOptions& options) {
  return joinJob(left, right, options).run(dataOf(left));
}

std::string explainJoin(const Collection& left, const Collection& right, const JoinOptions& options) {
  return joinJob(left, right, options).explain(dataOf(left));
}

}  // namespace mapfold
