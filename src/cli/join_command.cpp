#include "api/shared_options.hpp"
#include "cli/session.hpp"
#include "mapfold/join.hpp"

namespace mapfold::cli {
namespace {

/// The first = that is in no quotes, backticks or brackets.
size_t findSeparator(std::string_view on) {
  char quote = '\0';
  int depth = 0;
  for (size_t at = 0; at < on.size(); ++at) {
    if (quote == '\0') {
      if (on[at] == '=' && depth == 0) return at;
      depth += on[at] == '(' || on[at] == '[' ? 1 : on[at] == ')' || on[at] == ']' ? -1 : 0;
      if (on[at] == '`' || on[at] == '"' || on[at] == '\'') quote = on[at];
    } else if (on[at] == quote) {
      quote = '\0';
    } else if (on[at] == '\\' && quote != '`') {
      ++at;
    }
  }
  return std::string_view::npos;
}

void runJoin(Session& session) {
  const Flags& flags = session.flags();
  const std::string on = flags.text("--on");
  const size_t separator = findSeparator(on);
  if (on.ends_with('=')) throw Error::usage("--on needs a path after =, as in --on id=customer_id");
  const std::string kind = flags.text("--kind");
  const Options common = session.options();
  const auto open = [&](const char* side, const char* records) {
    ReadOptions read = session.read();
    read.records = flags.text(records, read.records);
    return session.open({flags.text(side)}, read);
  };
  const Collection left = open("LEFT", "--left-records");
  const Collection right = open("RIGHT", "--right-records");
  const auto options =
      withShared<JoinOptions>(common, {.on = on.substr(0, separator),
                                       .rightOn = separator == std::string::npos ? "" : on.substr(separator + 1),
                                       .kind = kind == "left"    ? JoinKind::Left
                                               : kind == "right" ? JoinKind::Right
                                               : kind == "full"  ? JoinKind::Full
                                               : kind == "semi"  ? JoinKind::Semi
                                               : kind == "anti"  ? JoinKind::Anti
                                                                 : JoinKind::Inner});
  session.explains() ? session.printPlan(explainJoin(left, right, options)) : session.print(join(left, right, options));
}

}  // namespace

Command joinCommand() {
  const std::vector<Option> own = {
      {.name = "LEFT",
       .value = "",
       .help = "A file, a folder, a collection, or - for standard input",
       .required = true},
      {.name = "RIGHT", .value = "", .help = "Likewise", .required = true},
      {.name = "--on",
       .value = "PATH[=PATH]",
       .help = "The key of both sides, or of each: id=customer_id, lower(email), [shop, day]",
       .required = true},
      {"--kind",
       "KIND",
       "Whose unmatched documents are kept too (default: inner); semi and anti print the left documents with a match, "
       "or with none",
       {"inner", "left", "right", "full", "semi", "anti"}},
      {"--having", "QUERY", "Keep the results that match, such as 'left.price != right.price'"},
      {"--left-records", "PATH", "As --records, for the left side alone"},
      {"--right-records", "PATH", "As --records, for the right side alone"}};
  std::vector<Option> out = outOptions();
  for (Option& option : out) {
    if (option.name == "--out-mode") option.choices = {"replace"};
  }
  return {"join",
          "Pair the documents of two inputs by key",
          {"mapfold join samples/customers.jsonl samples/transactions.jsonl --on id=customer --kind left"},
          combined({own, expressionOptions(), thenOptions(), scopeOptions(), loadOptions(), out, formatOptions(),
                    explainOptions(), readOptions(), resourceOptions()}),
          runJoin};
}

}  // namespace mapfold::cli
