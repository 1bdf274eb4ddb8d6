#include "mapfold/join.hpp"

#include <algorithm>

#include "api/job.hpp"
#include "engine/join.hpp"
#include "query/syntax.hpp"
#include "store/collection_data.hpp"
#include "value/failure.hpp"

namespace mapfold {
namespace {

using Scanned = JoinShuffle::Scanned;

struct JoinKey {
  explicit JoinKey(const std::string& text) : syntax(parse(text)), selector(compileSelector({&syntax, 1})) {}

  static Syntax parse(const std::string& text) {
    if (text.empty()) throw Error::usage("a join needs a path for each side, as in --on id or --on id=customer_id");
    Syntax parsed = parseSyntax(text);
    if (parsed.kind != Syntax::Kind::Literal) return parsed;
    throw Error::usage(concat("--on takes a path, but ", text, " is a constant; an odd name goes in `backticks`"));
  }

  bool composite() const { return syntax.kind == Syntax::Kind::Array || syntax.kind == Syntax::Kind::Object; }

  Syntax syntax;
  Selector selector;
};

void checkShapes(const JoinKey& left, const JoinKey& right) {
  if (!left.composite() || !right.composite()) return;
  if (left.syntax.names == right.syntax.names && left.syntax.children.size() == right.syntax.children.size()) return;
  throw Error::usage(concat(left.syntax.text, " can never equal ", right.syntax.text,
                            ": write two lists of the same length, as in [shop, day]=[shop_id, date]"));
}

bool readsStandardInput(const CollectionData& data) { return std::ranges::count(data.paths, "-") != 0; }

std::string typesOf(const Scanned& side) {
  std::vector<std::string> names;
  for (size_t rank = 0; rank < side.keyTypes.size(); ++rank) {
    const auto type = static_cast<Type>(rank);
    if (side.keyTypes[rank]) names.emplace_back(type == Type::Int32 ? "number" : typeName(type));
  }
  return joined(names, " or ");
}

void explainNoMatch(const Runtime& runtime, const Scanned& left, const Scanned& right) {
  if (left.keyTypes.none() || right.keyTypes.none() || (left.keyTypes & right.keyTypes).any()) return;
  runtime.log(concat("nothing can match: the left keys have the type ", typesOf(left), " and the right keys ",
                     typesOf(right), "; number(PATH) reads text as a number, and PATH[] takes a list's elements"));
}

Skipped bothSkipped(Skipped left, const Skipped& right) {
  left.count += right.count;
  left.first.insert(left.first.end(), right.first.begin(), right.first.end());
  left.first.resize(std::min(left.first.size(), Skipped::kShown));
  return left;
}

}  // namespace

Response join(const Collection& left, const Collection& right, const JoinOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const JoinKey leftKey(options.on);
  const JoinKey rightKey(options.rightOn.empty() ? options.on : options.rightOn);
  checkShapes(leftKey, rightKey);
  if (options.out.mode == Out::Mode::Merge || options.out.mode == Out::Mode::Reduce) {
    throw Error::usage("keys repeat in a join's results, so they can only replace a collection");
  }
  if (readsStandardInput(left.data()) && readsStandardInput(right.data())) {
    throw Error::usage("only one side of a join can be standard input");
  }

  const Runtime runtime(options.execution);
  const std::vector<InputFile> leftFiles = left.data().files(runtime);
  const std::vector<InputFile> rightFiles = right.data().files(runtime);
  std::vector<InputFile> inputs = leftFiles;
  inputs.insert(inputs.end(), rightFiles.begin(), rightFiles.end());
  const Top all;
  Delivery delivery(runtime, all, options.out, left.data().database, std::move(inputs));

  JoinShuffle shuffle(runtime, {.keepsLeft = options.kind == JoinKind::Left || options.kind == JoinKind::Full,
                                .keepsRight = options.kind == JoinKind::Right || options.kind == JoinKind::Full,
                                .compositeKeys = leftKey.composite() || rightKey.composite()});
  const auto read = [&](JoinShuffle::Side side, const std::unique_ptr<Source>& source, const JoinKey& key) {
    Scanned scanned = shuffle.add(side, *source, key.selector);
    try {
      scanned.facts.checkPaths();
    } catch (const Error&) {
      rethrowAt(side == JoinShuffle::Left ? "left side" : "right side", "");
    }
    return scanned;
  };
  const Scanned lefts = read(JoinShuffle::Left, left.data().open(runtime, leftFiles), leftKey);
  const Scanned rights = read(JoinShuffle::Right, right.data().open(runtime, rightFiles), rightKey);
  explainNoMatch(runtime, lefts, rights);

  Response response;
  JoinShuffle::Paired paired{};
  delivery.deliver([&](const Output& output) { return (paired = shuffle.pair(output)).results; }, {}, response);
  response.counts = {lefts.facts.input + rights.facts.input, lefts.facts.emits + rights.facts.emits, paired.keys,
                     response.counts.output};
  response.skipped = bothSkipped(lefts.facts.skipped, rights.facts.skipped);
  response.timeMillis =
      static_cast<uint64_t>((std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1));
  return response;
}

}  // namespace mapfold
