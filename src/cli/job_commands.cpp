#include "base/text.hpp"
#include "cli/cluster_commands.hpp"
#include "cli/console.hpp"
#include "cli/session.hpp"

namespace mapfold::cli {
namespace {

void run(Session& session) {
  if (wantsSpark(session.flags()) && !session.explains()) return runOnSpark(session);
  const Options options = session.options();
  const Map map = session.map();
  const Reduce reduce = session.reduce();
  if (session.explains()) return session.printPlan(session.input().explain(map, reduce, options));
  session.print(session.input().mapReduce(map, reduce, options));
}

void find(Session& session) {
  const FindOptions options = session.findOptions();
  if (session.explains()) return session.printPlan(session.input().explainFind(options));
  // Only a plain search can stop reading once the screen is full.
  if (options.then.empty() && options.per.empty() && !session.follows()) return session.print(session.input(), options);
  session.print(session.input().findInto(session.options().out, options));
}

std::string helpSection(const std::string& title, const std::vector<Help>& entries) {
  constexpr size_t kNameWidth = 16;
  std::string text = entries.empty() ? "" : title + ":\n";
  for (const Help& help : entries) {
    const std::string example =
        help.example.empty() || help.example == help.name ? "" : concat(help.summary.empty() ? "" : ": ", help.example);
    text += concat("  ", help.name, std::string(kNameWidth - std::min(help.name.size(), kNameWidth - 1), ' '),
                   printable(help.summary + example), '\n');
  }
  return text;
}

template <class Entries>
std::vector<Help> helpOf(const Entries& entries) {
  std::vector<Help> help;
  help.reserve(entries.size());
  for (const auto& entry : entries) help.push_back(entry.help);
  return help;
}

void listFunctors(Session& session) {
  const Registry& registry = session.registry();
  std::vector<Help> reduces = helpOf(registry.reduces());
  reduces.push_back({"{...}", "An object with a reducer for each field", "{n: count, mean: avg(marks)}"});
  std::vector<Help> calls = Registry::calls();
  for (const Registry::CallEntry& entry : registry.addedCalls()) calls.push_back(entry.help);
  writeOut(helpSection("map", helpOf(registry.maps())) + helpSection("reduce", reduces) +
           helpSection("finalize", helpOf(registry.finalizes())) + helpSection("calls in arguments", calls));
}

}  // namespace

Command runCommand() {
  return {
      "run",
      "Map and reduce documents",
      {"mapfold run samples/marks.json --map 'emit(sec, marks)' --reduce max",
       "mapfold run samples/issues.json --map 'words(title, body)' --reduce sum --top 10",
       "mapfold run samples/marks.json --map 'emit(marks)' --reduce count --then --map 'emit(value)' --reduce count"},
      combined({inputArguments(), jobOptions(), selectionOptions(), topOptions(), rowOptions(), expressionOptions(),
                thenOptions(), outOptions(), cacheOptions(), followOptions(), formatOptions(), explainOptions(),
                readOptions(), resourceOptions(), engineOptions()}),
      run};
}

Command findCommand() {
  return {
      "find",
      "Print the documents that match a query",
      {"mapfold find samples/marks.json --query '{marks: {$gte: 90}}' --sort '{marks: -1}' --limit 3",
       "mapfold find samples/marks.json --per sec --sort 'desc(marks)' --limit 1"},
      combined({inputArguments(), selectionOptions(), rowOptions(), expressionOptions(), thenOptions(), scopeOptions(),
                loadOptions(), followOptions(), formatOptions(), explainOptions(), readOptions(), resourceOptions()}),
      find};
}

Command functorsCommand() {
  return {"functors", "List the registered functors", {"mapfold functors"}, loadOptions(), listFunctors};
}

}  // namespace mapfold::cli
