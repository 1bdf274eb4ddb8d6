#include "cli/cluster_commands.hpp"

#include <glob.h>

#include <cstdlib>

#include "api/collection_state.hpp"
#include "api/window_calls.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/pipeline_options.hpp"
#include "mapfold/plugin_loader.hpp"
#include "mapfold/spark.hpp"
#include "mapfold/streaming.hpp"
#include "mapfold/task.hpp"
#include "spark/relay.hpp"

namespace mapfold::cli {
namespace {

std::map<std::string, std::string> assignments(const Flags& flags, const std::string& option) {
  std::map<std::string, std::string> values;
  for (const std::string& word : flags.list(option)) {
    const size_t sign = word.find('=');
    if (sign == std::string::npos || sign == 0) throw Error::usage(concat(option, " takes NAME=VALUE, not ", word));
    values[word.substr(0, sign)] = word.substr(sign + 1);
  }
  return values;
}

/// The path of a `file:` URI, and any other text as it is. Hadoop's paths have no percent escapes.
std::string localPath(std::string_view uri) {
  for (const std::string_view scheme : {"file://localhost/", "file:///", "file:/"}) {
    if (uri.starts_with(scheme)) return std::string(uri.substr(scheme.size() - 1));
  }
  for (const std::string_view scheme : {"hdfs:/", "s3:/", "s3a:/", "s3n:/", "gs:/", "abfs:/", "abfss:/", "viewfs:/"}) {
    if (uri.starts_with(scheme))
      throw Error::usage(concat(uri, " is not on this machine: copy it here with `hadoop fs -get`"));
  }
  return std::string(uri);
}

/// Hadoop's -input takes a list with commas, and patterns.
void appendHadoopInput(std::vector<std::string>& words, const std::string& input) {
  const auto add = [&](const std::string& path) {
    words.push_back(path.starts_with('-') && path != "-" ? "./" + path : path);
  };
  if (std::error_code missing; std::filesystem::exists(input, missing)) return add(input);
  for (const std::string_view item :
       input.find('{') == std::string::npos ? split(input, ',') : std::vector<std::string_view>{input}) {
    const std::string pattern = localPath(item);
    glob_t found{};
    ::glob(pattern.c_str(), GLOB_NOCHECK | GLOB_BRACE, nullptr, &found);
    const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
    for (const std::string path : std::span(found.gl_pathv, found.gl_pathc)) {
      if (path == pattern || !std::filesystem::path(path).filename().string().starts_with('_')) add(path);
    }
  }
}

void rewriteHadoopSpellings(std::vector<std::string>& words) {
  static const std::map<std::string, std::string> kPrefixes = {
      {"-output", "--output"},
      {"-mapper", "--mapper"},
      {"-combiner", "--combiner"},
      {"-reducer", "--reducer"},
      {"-numReduceTasks", "--reducers"},
      {"-cmdenv", "--cmdenv"},
      {"-file", "--file"},
      {"-jobconf", "-D"},
      {"-partitioner", "-Dmapreduce.job.partitioner.class="},
      {"-inputformat", "-Dmapred.input.format.class="},
      {"-outputformat", "-Dmapred.output.format.class="},
      {"-inputreader", "-Dstream.recordreader.class="},
      {"-io", "-Dstream.map.input="},
  };
  std::vector<std::string> rewritten;
  size_t at = 0;
  for (; at < words.size() && words[at] != "--"; ++at) {
    const std::string& word = words[at];
    const auto known = kPrefixes.find(word);
    if (word == "-verbose") continue;
    if (known == kPrefixes.end() && word != "-input" && word != "-files") {
      rewritten.push_back(word);
      continue;
    }
    if (++at == words.size()) throw Error::usage(word + " needs a value");
    // Hadoop gives these two all words up to the next option.
    const auto another = [&] { return at + 1 < words.size() && !words[at + 1].starts_with('-') && ++at != 0; };
    if (word == "-input") {
      do appendHadoopInput(rewritten, words[at]);
      while (another());
    } else if (word == "-file") {
      do rewritten.insert(rewritten.end(), {"--file", words[at]});
      while (another());
    } else if (word == "-files") {
      for (const std::string_view file : split(words[at], ',')) rewritten.push_back(concat("--file=", file));
    } else if (known->second.ends_with('=')) {
      rewritten.push_back(known->second + words[at]);
    } else {
      rewritten.insert(rewritten.end(), {known->second, words[at]});
    }
  }
  rewritten.insert(rewritten.end(), words.begin() + static_cast<ptrdiff_t>(at), words.end());
  words = std::move(rewritten);
}

std::string shellCommand(const Flags& flags, const std::string& option) {
  std::string command = flags.text(option);
  if (command.ends_with(".IdentityMapper") || command.ends_with(".IdentityReducer")) return "";
  if (command == "aggregate" || command.starts_with("org.apache.hadoop.")) {
    throw Error::usage(concat(option, ' ', command, " is a Java class, which needs Hadoop itself: give a command"));
  }
  return command;
}

void runStream(Session& session) {
  const Flags& flags = session.flags();
  StreamJob job{.mapper = shellCommand(flags, "--mapper"),
                .combiner = shellCommand(flags, "--combiner"),
                .reducer = shellCommand(flags, "--reducer"),
                .variables = assignments(flags, "--cmdenv"),
                .properties = assignments(flags, "-D"),
                .files = flags.list("--file"),
                .output = localPath(flags.text("--output")),
                .writer = writeOut,
                .execution = session.execution()};
  if (flags.has("--reducers")) job.reducers = static_cast<unsigned>(flags.count("--reducers", 0, UINT16_MAX));
  for (std::string& file : job.files) file = localPath(file);
  if (job.reducer == "NONE") job.reducers = 0;
  const auto response = stream(session.input(), job);
  session.noteCounters(response.counters);
  session.reportSkipped(response.skipped);
}

/// Hadoop adds up the counters of all reducers.
void reportToHadoop(const Response& response) {
  const auto report = [](std::string name, auto amount) {
    std::ranges::replace_if(
        name, [](char c) { return c == ',' || isLineEnd(c); }, ' ');
    if (amount != 0) writeError(concat("reporter:counter:mapfold,", name, ',', amount));
  };
  for (const auto& [name, amount] : response.counters) report(name, amount);
  report("documents mapped", response.counts.input);
  report("pairs emitted", response.counts.emit);
  report("keys reduced", response.counts.reduce);
  report("bad lines skipped", response.skipped.count);
}

/// What a map task reads, and where its lines go. `task columns` is one that stops once it has judged its cells.
struct MapEnds {
  explicit MapEnds(const Session& session) {
    const Flags& flags = session.flags();
    CollectionData data = dataOf(session.input());
    if (flags.has("--evidence")) data.evidence.known = readWholeFile(flags.text("--evidence"));
    if (flags.text("PHASE") == "columns") data.evidence.take = std::exchange(writer, [](std::string_view) {});
    input = collectionOf(std::move(data));
  }

  Collection input;
  LineWriter writer = writeOut;
};

/// How many reduce tasks the job has. Null outside Hadoop.
const char* hadoopReducers() { return std::getenv("mapreduce_job_reduces"); }

void requireOneReducer(std::string_view what) {
  if (hadoopReducers() == nullptr || hadoopReducers() == std::string_view("1")) return;
  throw Error::usage(concat(what, " need all keys in one reduce task, but this job has ", hadoopReducers()));
}

void runReduceTask(Session& session, const Options& options) {
  const Flags& flags = session.flags();
  if (flags.has("--relay")) {
    const ClusterJob task = ClusterJob::of(session.map(), session.reduce(), options);
    return relayTask(task, dataOf(session.input()), flags.text("--relay"), writeOut);
  }
  if (flags.has("--top") || flags.has("--order") || flags.has("--out")) requireOneReducer("--top, --order and --out");
  if (hadoopReducers() != nullptr && flags.has("--select") && hasWindowCall(parseSyntax(options.select)))
    requireOneReducer("the window calls of --select");
  Response response = reduceTask(session.input(), session.map(), session.reduce(), options);
  if (hadoopReducers() != nullptr) reportToHadoop(response);
  if (hadoopReducers() != nullptr && !flags.has("--full-response")) response.counters.clear();
  session.print(response);
}

void runPipelineTask(Session& session, const TaskPlace& place) {
  const Flags& flags = session.flags();
  for (const Option& option :
       combined({jobOptions(), selectionOptions(), expressionOptions(), topOptions(), outOptions()})) {
    if (flags.has(option.name) && option.name != "--load" && option.name != "--lenient")
      throw Error::usage(option.name + " does not go with --pipeline: write it as a stage");
  }
  const ClusterJob task =
      ClusterJob::of(Json(pipelineText(flags)), session.database().folder(), aggregateOptions(session));
  if (flags.text("PHASE") != "reduce") {
    const MapEnds ends(session);
    return task.map(dataOf(ends.input), place, ends.writer);
  }
  const Collection input = session.input();
  if (flags.has("--relay")) return relayTask(task, dataOf(input), flags.text("--relay"), writeOut);
  if (task.goesOnAfterGroup()) requireOneReducer("the stages after $group");
  session.print(task.finish(session.database().folder(), {},
                            [&](const Output& output) { return task.reduce(dataOf(input), output, false); }));
}

void runTask(Session& session) {
  const Flags& flags = session.flags();
  TaskPlace place = TaskPlace::fromEnvironment();
  if (flags.has("--part")) place.part = flags.count("--part", 0, TaskPlace::kLastPart);
  if (flags.has("--pipeline")) return runPipelineTask(session, place);
  if (!flags.has("--reduce")) throw Error::usage("a task needs --reduce, or --pipeline");
  if (flags.has("--let")) throw Error::usage("--let goes with --pipeline");
  const Options options = session.options();
  if (flags.text("PHASE") == "reduce") return runReduceTask(session, options);
  const MapEnds ends(session);
  mapTask(ends.input, session.map(), session.reduce(), options, place, ends.writer);
}

}  // namespace

std::vector<Option> engineOptions() {
  return {{"--engine", "ENGINE", "Where the job runs (default: local)", {"local", "spark"}},
          {"--master", "URL", "The Spark cluster, such as spark://host:7077 or yarn"},
          {.name = "--spark-conf", .value = "NAME=VALUE", .help = "A property for spark-submit", .repeatable = true},
          {"--spark-output", "URI", "Spark writes the results in this new folder, and they do not come back here"},
          {"--executor-mapfold", "PATH", "The mapfold that the executors have (default: send them this one)"}};
}

bool wantsSpark(const Flags& flags) {
  if (flags.text("--engine") == "spark") {
    if (flags.has("--cache") || flags.has("--follow"))
      throw Error::usage("--cache and --follow do not go with --engine spark");
    return true;
  }
  for (const Option& option : engineOptions()) {
    if (option.name != "--engine" && flags.has(option.name))
      throw Error::usage(option.name + " goes with --engine spark");
  }
  return false;
}

void runOnSpark(Session& session) {
  const Flags& flags = session.flags();
  Spark spark{.master = flags.text("--master"),
              .properties = assignments(flags, "--spark-conf"),
              .program = flags.text("--executor-mapfold", "/proc/self/exe"),
              .sendProgram = !flags.has("--executor-mapfold"),
              .output = flags.text("--spark-output")};
  for (const std::string& file : flags.list("--load"))
    spark.plugins.push_back(buildPlugin(file, {.execution = session.execution()}));
  const Response response = flags.has("--pipeline")
                                ? aggregateOnSpark(spark, session.database(), flags.list("INPUT"), pipelineText(flags),
                                                   aggregateOptions(session), session.read())
                                : mapReduceOnSpark(spark, session.database(), flags.list("INPUT"), session.map(),
                                                   session.reduce(), session.options(), session.read());
  if (spark.output.empty() || flags.has("--full-response")) return session.print(response);
  session.noteStored(spark.output, response.counts.output);
  session.noteCounters(response.counters);
  session.reportSkipped(response.skipped);
}

Command taskCommand() {
  const Option phase{.name = "PHASE",
                     .value = "",
                     .help = "Which half of the job, or what its CSV's cells show",
                     .choices = {"map", "reduce", "columns"},
                     .required = true};
  const std::vector<Option> own = {
      {"--part", "N", "This map task's place in the input, for jobs that depend on order"},
      {"--evidence", "FILE", "What `task columns` printed for all CSV of the job, so that map tasks agree on types"},
      {"--relay", "FORM", "How a reduce task answers the Spark driver", {"json", "packed", "resumable"}}};
  std::vector<Option> job = combined({jobOptions(), pipelineOptions()});
  for (Option& option : job) {
    option.required = false;
    if (option.name == "--map")
      option.help = "A functor such as 'emit(sec, marks)', a JavaScript function, or @file.js";
  }
  return {"task",
          "Run one phase of a job as a filter, for a cluster",
          {"mapfold task map samples/marks.json --map 'emit(sec, marks)' --reduce avg | LC_ALL=C sort | mapfold task "
           "reduce --reduce avg"},
          combined({{phase},
                    inputArguments(),
                    job,
                    own,
                    selectionOptions(),
                    expressionOptions(),
                    topOptions(),
                    outOptions(),
                    formatOptions(),
                    readOptions(),
                    resourceOptions()}),
          runTask};
}

Command streamCommand() {
  const std::vector<Option> own = {
      {.name = "--mapper",
       .value = "CMD",
       .help = "A shell command that turns lines into key<TAB>value lines",
       .required = true},
      {"--combiner", "CMD", "Reduces the sorted output of each mapper"},
      {"--reducer", "CMD", "Gets the lines grouped by key; NONE skips the sort (default: pass them on)"},
      {"--reducers", "N", "How many reducers share the keys (default 1)"},
      {"--output", "DIR", "Write part-00000... and _SUCCESS in this new folder"},
      {.name = "--file",
       .value = "PATH",
       .help = "Run the commands in a folder with a copy of this",
       .repeatable = true},
      {.name = "--cmdenv", .value = "NAME=VALUE", .help = "A variable for the commands", .repeatable = true},
      {.name = "-D",
       .value = "NAME=VALUE",
       .help = "A Hadoop property, such as stream.num.map.output.key.fields=2",
       .repeatable = true}};
  return {"stream",
          "Run Hadoop Streaming programs on this machine",
          {"mapfold stream samples/river.txt --mapper 'tr -s \" \" \"\\n\"' --reducer 'uniq -c'",
           "mapfold stream -input samples/river.txt -output counts -mapper 'python3 word_mapper.py' -reducer 'python3 "
           "sum_reducer.py' -file samples/streaming/word_mapper.py -file samples/streaming/sum_reducer.py"},
          combined({inputArguments(), own, readOptions(), resourceOptions()}),
          runStream,
          rewriteHadoopSpellings};
}

}  // namespace mapfold::cli
