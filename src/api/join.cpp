#include <algorithm>

#include "api/collection_state.hpp"
#include "api/selection.hpp"
#include "api/shared_options.hpp"
#include "api/steps.hpp"
#include "base/option_names.hpp"
#include "engine/checks/wrong_calls.hpp"
#include "mapfold/join.hpp"
#include "value/failure.hpp"

namespace mapfold {
namespace {

struct SideKey {
  SideKey(const std::string& text, const Vocabulary& known) : syntax(parse(text, known)) {}

  static Syntax parse(const std::string& text, const Vocabulary& known) {
    if (text.empty())
      throw Error::usage(concat("a join needs a path for each side, as in ", option("JoinOptions::on", "id")));
    Syntax parsed = known.parse(text);
    if (!parsed.isConstant()) return parsed;
    throw Error::usage(concat(option("JoinOptions::on"), " takes a path, but ", text,
                              " is a constant; an odd name goes in `backticks`"));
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

/// Returns whether its documents are pairs.
bool addJoin(Job& job, const Collection& right, const JoinOptions& options, Vocabulary known) {
  const SideKey leftKey(options.on, known);
  const SideKey rightKey(options.rightOn.empty() ? options.on : options.rightOn, known);
  checkShapes(leftKey, rightKey);
  const auto side = [&](const SideKey& key, JoinKind keeping) {
    if (!options.lenient) checkExpression(key.syntax);
    return JoinSide{RowSelector({&key.syntax, 1}, known.zone), key.parts(),
                    options.kind == keeping || options.kind == JoinKind::Full};
  };
  op::Join join{
      {side(leftKey, JoinKind::Left), side(rightKey, JoinKind::Right), leftKey.composite() || rightKey.composite()}};
  known.ofPairs = options.kind != JoinKind::Semi && options.kind != JoinKind::Anti;
  std::string text = concat("on ", leftKey.syntax.text, " = ", rightKey.syntax.text);
  if (!known.ofPairs) {
    join.gives = options.kind == JoinKind::Semi ? op::Join::Gives::Matched : op::Join::Gives::Unmatched;
    join.table = op::Join::Table::Right;
    text += concat(", for left documents with ", options.kind == JoinKind::Semi ? "a" : "no", " match");
  }
  job.plan.add(std::move(join), "join", std::move(text)).branches.emplace_back().scan =
      dataOf(right).scan(*job.runtime);
  addSelection(job.plan,
               {.query = toValue(options.having), .select = options.select, .known = known, .ofResults = true},
               job.runtime.get());
  return known.ofPairs && options.select.empty();
}

Job joinJob(const Collection& left, const Collection& right, const JoinOptions& options) {
  if (options.then.empty() && (options.out.mode == Out::Mode::Merge || options.out.mode == Out::Mode::Reduce)) {
    throw Error::usage("keys repeat in a join's results, so they can only replace a collection");
  }
  if (readsStandardInput(dataOf(left)) && readsStandardInput(dataOf(right))) {
    throw Error::usage("only one side of a join can be standard input");
  }
  const Vocabulary known{options.registry, toValue(options.scope), TimeZone(options.timezone)};
  Job job(options.execution, {.on = !options.lenient, .zone = known.zone});
  const bool ofPairs = inStep(firstStepOf(options.then), [&] { return addJoin(job, right, options, known); });
  addLaterSteps(job, withShared<Options>(options), ofPairs);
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
