#include "cli/session.hpp"

#include <unistd.h>

#include "api/selection.hpp"
#include "api/shared_options.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "mapfold/plugin_loader.hpp"

namespace mapfold::cli {

std::vector<Option> inputArguments() {
  return {{.name = "INPUT",
           .value = "",
           .help = "Files, folders or collections; standard input if absent or -",
           .repeatable = true}};
}

namespace {

std::vector<Option> functorOptions() {
  return {{"--map", "F",
           "A functor such as 'emit(sec, marks)', a JavaScript function, or @file.js (default: one key, null)"},
          {.name = "--reduce",
           .value = "F",
           .help = "Folds each key's values, and is written as a map is: sum, '{n: count, mean: round(avg(marks), 1)}'",
           .required = true},
          {"--finalize", "F", "Changes each reduced value"},
          {"--combine", "", "The list reducer may also run on partial results, which saves memory"}};
}

Json textOf(const Flags& flags, const std::string& option) {
  return flags.has(option) ? Json(flags.text(option)) : Json();
}

Json scopeOf(const Flags& flags) {
  if (!flags.has("--scope")) return {};
  parseOption("Options::scope", flags.text("--scope"));  // for its refusals
  return parseJson(flags.text("--scope"));
}

}  // namespace

std::vector<Option> jobOptions() { return combined({functorOptions(), scopeOptions(), loadOptions()}); }

std::vector<Option> scopeOptions() {
  return {{"--scope", "JSON", "An object of values for scope(NAME) and functors; global variables in JavaScript"}};
}

std::vector<Option> seedOptions() {
  return {{"--seed", "N", "Changes what samples, $rand and $sampleRate draw (default: 0)"}};
}

std::vector<Option> rowOptions() {
  return {{"--sample", "N", "Take N input documents at random, the same ones each time"},
          seedOptions().front(),
          {"--per", "EXPR",
           "Makes window calls and --top (in find, --limit) work within each value of this, and orders by it first"}};
}

std::vector<Option> thenOptions() {
  return {{"--then", "",
           "Starts a step over the results so far, with the options of run, or of find if it has no --reduce"}};
}

std::vector<Option> stepOptions() {
  return combined({functorOptions(), selectionOptions(), rowOptions(), topOptions(), {expressionOptions().front()}});
}

std::vector<Option> loadOptions() {
  return {{.name = "--load",
           .value = "FILE",
           .help = "Add the functors and calls of a C++ file, which is compiled once, or of a built plug-in (.so)",
           .repeatable = true}};
}

std::vector<Option> selectionOptions() {
  return {
      {"--query", "QUERY", "An expression such as 'marks >= 80', or a MongoDB filter such as '{marks: {$gte: 80}}'"},
      {"--sort", "ORDER", "Of the input documents: expressions such as 'desc(marks), student', or '{marks: -1}'"},
      {"--limit", "N", "Take at most N input documents"}};
}

std::vector<Option> expressionOptions() {
  return {{"--select", "EXPR", "What each result becomes, such as '{_id, share: value / over(sum(value))}'"},
          {"--timezone", "ZONE",
           "For days, hours, times with no offset, tables and CSV, such as Europe/Paris (default: UTC)"},
          {"--lenient", "", "Turn the strict checks off, such as that for a path that no document has"}};
}

std::vector<Option> outOptions() {
  return {{"--out", "NAME", "Store the results as a collection of --db"},
          {"--out-mode", "MODE", "What happens to an existing collection", {"replace", "merge", "reduce"}},
          {"--full-response", "", "Print one object with results, counts and counters"}};
}

std::vector<Option> topOptions() {
  return {{"--having", "QUERY", "Keep the results that match, such as 'value >= 10'"},
          {"--order", "ORDER", "Of the results, written as --sort (default: by _id)"},
          {"--top", "N", "Keep the N largest values, largest first; with --order, the first N"},
          {"--by", "PATH", "The part of the value that --top compares and a chart shows"}};
}

std::vector<Option> formatOptions() {
  return {{"--format",
           "FORMAT",
           "By default a table on a terminal, and jsonl elsewhere",
           {"jsonl", "json", "table", "csv", "tsv", "chart"}},
          {"--verbatim", "", "In CSV and TSV, put no ' before text that a spreadsheet would run as a formula"}};
}

std::vector<Option> explainOptions() {
  return {{"--explain", "", "Print the plan, with the paths that are read, and run nothing"}};
}

std::vector<Option> resourceOptions() {
  return {{"--threads", "N", "Workers (default: one for each core)"},
          {"--memory", "SIZE", "Spill to disk past this, such as 512M (default: half of the machine's)"},
          {"--temp-dir", "DIR", "Where to spill (default: $TMPDIR or /tmp)"},
          {"--quiet", "", "No progress bar and no notes; errors and skipped lines are still reported"}};
}

std::vector<Option> combined(std::initializer_list<std::vector<Option>> groups) {
  std::vector<Option> all;
  for (const std::vector<Option>& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

Session::Session(Flags flags, std::stop_token stop, Host* host)
    : flags_(std::move(flags)), stop_(std::move(stop)), host_(host), printer_(flags_) {
  if (host_ == nullptr && !flags_.has("--quiet") && !follows() && ProgressBar::suitsTheScreen())
    progress_ = std::make_unique<ProgressBar>();
  for (const std::string& file : flags_.list("--load")) loadPlugin(registry_, file, {.execution = execution()});
  if (host_ != nullptr) host_->addFunctors(registry_);
}

template <class Functor>
Functor Session::functorOf(const std::string& text) const {
  if (!text.starts_with('@')) return text;
  if (!scripts_.contains(text)) scripts_[text] = withoutUtf8Mark(readWholeFile(text.substr(1)));
  Functor functor(scripts_[text]);
  if (functor.text.empty())
    throw Error::usage(concat(printable(text.substr(1)), " is empty: it must have one function"));
  functor.javascript = true;
  return functor;
}

Map Session::map() const { return functorOf<Map>(flags_.text("--map")); }
Reduce Session::reduce() const { return functorOf<Reduce>(flags_.text("--reduce")); }

NextStep Session::stepOf(const Flags& flags) const {
  const std::string filters = flags.text("--query") + flags.text("--having");
  const bool draws = filters.find("$rand") != kNone || filters.find("$sampleRate") != kNone;
  if (flags.has("--seed") && !flags.has("--sample") && !flags.has("--pipeline") && !draws)
    throw Error::usage("--seed goes with --sample, $rand or $sampleRate");
  const bool byIsForChart =
      &flags == &flags_.last() && printer_.printsChart() && (!flags.has("--top") || flags.has("--order"));
  return {.query = textOf(flags, "--query"),
          .sort = textOf(flags, "--sort"),
          .limit = flags.count("--limit"),
          .sample = {flags.count("--sample"), flags.count("--seed", 0)},
          .map = functorOf<Map>(flags.text("--map")),
          .reduce = functorOf<Reduce>(flags.text("--reduce")),
          .finalize = functorOf<Finalize>(flags.text("--finalize")),
          .combine = flags.has("--combine"),
          .having = textOf(flags, "--having"),
          .order = textOf(flags, "--order"),
          .top = {flags.count("--top"), byIsForChart ? "" : flags.text("--by")},
          .per = flags.text("--per"),
          .select = flags.text("--select")};
}

Execution Session::execution() const {
  return {.threads = static_cast<unsigned>(flags_.count("--threads", 1, 1024)),
          .memory = flags_.size("--memory"),
          .tempDir = flags_.text("--temp-dir"),
          .stop = stop_,
          .progress =
              [this](const Progress& progress) {
                if (progress_ != nullptr) progress_->update(progress);
                if (host_ != nullptr) host_->report(progress);
              },
          .log = [this](std::string_view line) { log(line); }};
}

Collection Session::open(const std::vector<std::string>& inputs, const ReadOptions& read) const {
  return host_ != nullptr ? host_->open(database(), inputs, read) : database().open(inputs, read);
}

Collection Session::input() const {
  if (!flags_.has("INPUT") && ::isatty(STDIN_FILENO) != 0) {
    throw Error::usage("give a file, a folder or a collection to read, or - to type documents");
  }
  return open(flags_.has("INPUT") ? flags_.list("INPUT") : std::vector<std::string>{"-"}, read());
}

FindOptions Session::findOptions() const {
  FindOptions find = withShared<FindOptions>(stepOf(flags_), {.execution = execution(),
                                                              .scope = scopeOf(flags_),
                                                              .timezone = flags_.text("--timezone"),
                                                              .lenient = flags_.has("--lenient"),
                                                              .registry = &registry_,
                                                              .follow = follow()});
  for (const Flags& flags : flags_.then) find.then.push_back(stepOf(flags));
  return find;
}

Out Session::out() const {
  if (flags_.has("--full-response") && !flags_.text("--format", "json").starts_with("json")) {
    throw Error::usage("--full-response is always JSON: drop --format");
  }
  if (!flags_.has("--out")) {
    if (flags_.has("--out-mode")) throw Error::usage("--out-mode goes with --out NAME");
    return host_ != nullptr || follows() || flags_.has("--full-response") ? Out() : printer_.directOut();
  }
  const std::string mode = flags_.text("--out-mode");
  return {mode.empty()        ? Out::Mode::Guarded
          : mode == "replace" ? Out::Mode::Replace
          : mode == "merge"   ? Out::Mode::Merge
                              : Out::Mode::Reduce,
          flags_.text("--out")};
}

Options Session::options() const {
  const FindOptions find = findOptions();
  return withShared(stepOf(flags_), withShared<Options>(find, {.out = out(), .cache = cache()}));
}

void Session::print(const Response& response) const {
  if (follows()) return;  // each update has been printed
  if (host_ != nullptr) {
    host_->take(response);
  } else if (flags_.has("--full-response")) {
    response.write(writeOut);
    writeOut("\n");
  } else {
    if (!response.collection.empty()) {
      noteStored(response.collection, response.counts.output);
    } else if (!printer_.printsLines()) {
      print(response.results, {.execution = execution()});
    }
    noteCounters(response.counters);
  }
  noteCacheUse(response.cache);
  reportSkipped(response.skipped);
}

void Session::print(const Collection& documents, const FindOptions& options) const {
  if (host_ == nullptr) return reportSkipped(printer_.print(documents, options));
  Response found;
  found.results = documents.find(options, &found.skipped);
  print(found);
}

void Session::printPlan(const std::string& plan) const { host_ != nullptr ? host_->takePlan(plan) : writeOut(plan); }

void Session::noteStored(std::string_view place, uint64_t documents) const {
  note(concat(place, " has ", documents, documents == 1 ? " document" : " documents"));
}

void Session::noteCounters(const std::map<std::string, int64_t, std::less<>>& counters) const {
  for (const auto& [name, amount] : counters) note(concat(name, ": ", amount));
}

void Session::reportSkipped(const Skipped& skipped) const {
  if (skipped.count == 0) return;
  log(concat("mapfold: skipped ", skipped.count, skipped.count == 1 ? " bad line" : " bad lines",
             skipped.count > skipped.first.size() ? "; the first were:\n  " : ":\n  ", joined(skipped.first, "\n  ")));
}

void Session::note(std::string_view line) const {
  if (!flags_.has("--quiet")) log(line);
}

void Session::log(std::string_view line) const { host_ != nullptr ? host_->log(line) : writeError(line); }

}  // namespace mapfold::cli
