#include "mapfold/join.hpp"

#include <algorithm>

#include "api/collection_state.hpp"
#include "api/delivery.hpp"
#include "api/selection.hpp"
#include "base/option_names.hpp"
#include "engine/stages/join_stage.hpp"
#include "input/tables.hpp"

namespace mapfold {
namespace {

struct JoinKey {
  explicit JoinKey(const std::string& text) : syntax(parse(text)) {}

  static Syntax parse(const std::string& text) {
    if (text.empty()) throw Error::usage(concat("a join needs a path for each side, as in ", option("--on", "id")));
    Syntax parsed = parseSyntax(text);
    if (parsed.kind != Syntax::Kind::Literal) return parsed;
    throw Error::usage(
        concat(option("--on"), " takes a path, but ", text, " is a constant; an odd name goes in `backticks`"));
  }

  bool composite() const { return syntax.kind == Syntax::Kind::Array || syntax.kind == Syntax::Kind::Object; }

  Syntax syntax;
};

void checkShapes(const JoinKey& left, const JoinKey& right) {
  if (!left.composite() || !right.composite()) return;
  if (left.syntax.names == right.syntax.names && left.syntax.children.size() == right.syntax.children.size()) return;
  throw Error::usage(concat(left.syntax.text, " can never equal ", right.syntax.text,
                            ": write two lists of the same length, as in [shop, day]=[shop_id, date]"));
}

bool readsStandardInput(const CollectionData& data) { return std::ranges::count(data.paths, "-") != 0; }

}  // namespace

Response join(const Collection& left, const Collection& right, const JoinOptions& options) {
  const JoinKey leftKey(options.on);
  const JoinKey rightKey(options.rightOn.empty() ? options.on : options.rightOn);
  checkShapes(leftKey, rightKey);
  if (options.out.mode == Out::Mode::Merge || options.out.mode == Out::Mode::Reduce) {
    throw Error::usage("keys repeat in a join's results, so they can only replace a collection");
  }
  if (readsStandardInput(dataOf(left)) && readsStandardInput(dataOf(right))) {
    throw Error::usage("only one side of a join can be standard input");
  }

  const Runtime runtime(options.execution);
  runtime.tables->lenient = options.lenient;
  const TimeZone zone(options.timezone);
  const std::vector<InputFile> leftFiles = dataOf(left).files(runtime);
  const std::vector<InputFile> rightFiles = dataOf(right).files(runtime);
  const auto side = [&](const JoinKey& key, JoinKind keeping) {
    return JoinSide{RowSelector({&key.syntax, 1}, zone), options.kind == keeping || options.kind == JoinKind::Full};
  };
  Plan plan;
  plan.add(joinStage({side(leftKey, JoinKind::Left), side(rightKey, JoinKind::Right),
                      leftKey.composite() || rightKey.composite(), options.lenient},
                     dataOf(right).opener(runtime, rightFiles)));
  const Selection shown{.select = options.select, .zone = zone, .lenient = options.lenient, .ofResults = true};
  addSelection(plan, shown);

  std::vector<InputFile> inputs = leftFiles;
  inputs.insert(inputs.end(), rightFiles.begin(), rightFiles.end());
  return Delivery(runtime, options.out, dataOf(left).database, std::move(inputs), {})
      .deliver(
          [&](const Output& output) { return plan.run(runtime, dataOf(left).opener(runtime, leftFiles), output); });
}

}  // namespace mapfold
