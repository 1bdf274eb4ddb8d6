#include <fcntl.h>

#include <array>
#include <cstdlib>

#include "api/collection_state.hpp"
#include "api/map_reduce.hpp"
#include "base/option_names.hpp"
#include "base/scratch_folder.hpp"
#include "mapfold/spark.hpp"
#include "mapfold/version.hpp"
#include "spark/relay.hpp"
#include "streaming/command.hpp"

namespace mapfold {

/// The text of driver.py. The build defines it.
extern const std::string_view kSparkDriver;

namespace {

namespace fs = std::filesystem;

/// Several tasks share a machine, so a task must not take the half of it that a local job does.
constexpr uint64_t kTaskMemory = uint64_t{1} << 30;

bool isUri(const std::string& input) { return input.starts_with("file:/") || input.find("://") != std::string::npos; }

std::string toUri(const std::string& path) { return isUri(path) ? path : "file://" + fs::absolute(path).string(); }

void refuseIf(bool wrong, std::string_view what, std::string_view remedy) {
  if (wrong) throw Error::usage(concat(what, " cannot run on Spark: ", remedy));
}

void checkCall(const Spark& spark, const Map& map, const Reduce& reduce, const Options& options) {
  refuseIf(partsOf(map).isMade() || partsOf(reduce).isMade() || partsOf(options.finalize).make,
           "a functor that is a C++ object", "give its name as text, and register your own in a plug-in");
  const std::array<std::pair<bool, std::string_view>, 7> later = {{{!options.having.is_null(), "Options::having"},
                                                                   {!options.order.is_null(), "Options::order"},
                                                                   {options.top.count != 0, "Options::top"},
                                                                   {!options.per.empty(), "Options::per"},
                                                                   {!options.select.empty(), "Options::select"},
                                                                   {!options.then.empty(), "Options::then"},
                                                                   {options.out.namesCollection(), "Options::out"}}};
  for (const auto& [given, optionName] : later) {
    if (spark.output.empty() || !given) continue;
    throw Error::usage(concat(option("Spark::output"), " takes all results as they are: drop ", option(optionName)));
  }
}

/// A folder with the driver, its instructions and the files for the executors. The driver answers in it too.
class Submission {
 public:
  Submission(const Spark& spark, const Runtime& runtime) : spark_(spark), runtime_(runtime), folder_(runtime.tempDir) {
    write("driver.py", kSparkDriver);
    job_["version"] = "mapfold " MAPFOLD_VERSION;
    job_["program"] = spark.sendProgram ? "mapfold" : spark.program.string();
    job_["programOption"] = option("Spark::program");
    job_["programIsSent"] = spark.sendProgram;
    job_["output"] = spark.output.empty() ? "" : toUri(spark.output);
    if (spark.sendProgram) copy(spark.program, "mapfold");
    for (size_t i = 0; i < spark.plugins.size(); ++i) {
      const std::string name = concat("plugin", i, ".so");
      copy(spark.plugins[i], name);
      job_["fileArguments"].push_back({"--load=", name});
    }
  }

  /// Returns the inputs that are files here.
  std::vector<InputFile> addInputs(const Database& database, const std::vector<std::string>& inputs,
                                   const ReadOptions& read) {
    refuseIf(inputs.empty() || std::ranges::count(inputs, "-") != 0, "standard input",
             "name a file, a folder or a URI");
    refuseIf(!read.records.empty(), option("ReadOptions::records"), "make JSON lines first, with `mapfold find`");
    refuseIf(!read.encoding.empty(), option("ReadOptions::encoding"), "convert the input to UTF-8 first");
    refuseIf(read.format == InputFormat::Bson, "BSON", "make JSON lines first, with `mapfold find`");
    std::vector<InputFile> local;
    for (const std::string& input : inputs) {
      if (isUri(input)) {
        job_["inputs"].push_back({{"uri", input}});
        continue;
      }
      for (const InputFile& file : dataOf(database.open({input}, read)).files(runtime_)) {
        refuseIf(file.format == InputFormat::Bson, "the BSON of " + file.name,
                 "make JSON lines first, with `mapfold find`");
        refuseIf(file.archive != nullptr, "the archive's member " + file.name, "unpack it first");
        refuseIf(!fs::is_regular_file(file.path), "the pipe " + file.name, "name a file, a folder or a URI");
        job_["inputs"].push_back({{"uri", toUri(file.path)}, {"name", file.name}});
        local.push_back(file);
      }
    }
    job_["format"] = read.format == InputFormat::Auto   ? ""
                     : read.format == InputFormat::Text ? "text"
                     : read.format == InputFormat::Csv  ? "csv"
                                                        : "json";
    for (const auto& [flag, value] : {std::pair("--delimiter", read.delimiter),
                                      {"--types", read.types},
                                      {"--decimal", read.decimal},
                                      {"--header", read.header != 0 ? concat(read.header) : ""},
                                      {"--columns", read.columns}}) {
      if (!value.empty()) add(flag, value);
    }
    if (read.skipBad) job_["arguments"].push_back("--skip-bad");
    return local;
  }

  void addFunctor(const std::string& step, const FunctorInfo& functor) {
    if (functor.text.empty()) return;
    if (!functor.javascript) return add("--" + step, functor.text);
    addAsFile("--" + step, step + ".js", functor.text);
  }

  void addAsFile(const std::string& option, const std::string& name, std::string_view text) {
    write(name, text);
    job_["files"].push_back(name);
    job_["fileArguments"].push_back({option + "=@", name});
  }

  void addOptions(const std::vector<std::string>& flags, const Execution& execution, bool resumes) {
    for (const std::string& flag : flags) job_["arguments"].push_back(flag);
    add("--memory", concat(execution.memory != 0 ? execution.memory : kTaskMemory));
    job_["threads"] = execution.threads;
    job_["relay"] = !spark_.output.empty() ? "json" : resumes ? "resumable" : "packed";
  }

  JobFacts run(const Output& output) const {
    try {
      write("job.json", job_.dump());
    } catch (const Json::type_error&) {
      throw Error("Spark takes only file names and arguments that are UTF-8");
    }
    LastWords lastWords(12);
    LineSplitter lines;
    const auto hear = [&](std::string_view bytes) {
      lines.take(bytes, [&](std::string_view line) {
        if (!line.starts_with("\tat ")) lastWords.add(line);  // Java's stack traces would crowd out the cause
      });
    };
    std::optional<Process> submit;
    try {
      submit.emplace(launch(), Process::Handlers{hear, hear, [this] { runtime_.interrupt.check(); }});
    } catch (const Error& error) {
      throw Error(concat(error.what(), ": install Spark, and set SPARK_HOME or put spark-submit on the PATH"));
    }
    const ExitStatus status = submit->finish();
    if (fs::exists(path("error"))) throw Error(readWholeFile(path("error")));
    if (!status.succeeded()) throw Error(concat("spark-submit ", status.toString(), lastWords.toString()));
    if (const std::string notes = readWholeFile(path("notes")); !notes.empty()) runtime_.log(notes);
    return readRelayed(runtime_, path("results"), output);
  }

 private:
  fs::path path(const std::string& name) const { return folder_.path() / name; }
  void write(const std::string& name, std::string_view text) const {
    File::open(path(name), O_WRONLY | O_CREAT).write(text);
  }
  void add(const std::string& option, const std::string& value) {
    job_["arguments"].push_back(concat(option, '=', value));
  }

  void copy(const fs::path& file, const std::string& name) {
    std::error_code error;
    if (!fs::copy_file(file, path(name), error))
      throw Error(concat("cannot send ", file.string(), ": ", error.message()));
    job_["files"].push_back(name);
  }

  Launch launch() const {
    const char* home = std::getenv("SPARK_HOME");
    // The driver has to run here, where its folder is.
    std::vector<std::string> words = {
        home != nullptr && *home != '\0' ? concat(home, "/bin/spark-submit") : "spark-submit", "--deploy-mode",
        "client"};
    if (!spark_.master.empty()) words.insert(words.end(), {"--master", spark_.master});
    if (!spark_.properties.contains("spark.app.name")) words.insert(words.end(), {"--name", "mapfold"});
    for (const auto& [name, value] : spark_.properties) words.insert(words.end(), {"--conf", concat(name, '=', value)});
    words.insert(words.end(), {path("driver.py").string(), folder_.path().string()});
    return {words};
  }

  const Spark& spark_;
  const Runtime& runtime_;
  const ScratchFolder folder_;
  Json job_ = {{"inputs", Json::array()},
               {"files", Json::array()},
               {"arguments", Json::array()},
               {"fileArguments", Json::array()}};
};

}  // namespace

Response mapReduceOnSpark(const Spark& spark, const Database& database, const std::vector<std::string>& inputs, Map map,
                          Reduce reduce, const Options& options, const ReadOptions& read) {
  checkCall(spark, map, reduce, options);
  if (map.text.empty()) map = kMapOfAll;
  const ClusterJob job = ClusterJob::of(map, reduce, options);
  refuseIf(job.emits(), "a reducer that emits",
           "its results would lose their order. Run the job here, or as cluster tasks");

  Submission submission(spark, job.runtime());
  std::vector<InputFile> local = submission.addInputs(database, inputs, read);
  submission.addFunctor("map", map);
  submission.addFunctor("reduce", reduce);
  submission.addFunctor("finalize", options.finalize);
  std::vector<std::string> flags = job.identity().flags;
  if (options.combine) flags.emplace_back("--combine");
  submission.addOptions(flags, options.execution, options.out.mode == Out::Mode::Reduce && options.then.empty());
  return job.finish(database.folder(), std::move(local), [&](const Output& output) { return submission.run(output); });
}

Response aggregateOnSpark(const Spark& spark, const Database& database, const std::vector<std::string>& inputs,
                          const Json& pipeline, const AggregateOptions& options, const ReadOptions& read) {
  const ClusterJob job = ClusterJob::of(pipeline, database.folder(), options);
  if (!spark.output.empty() && job.goesOnAfterGroup()) {
    throw Error::usage(concat(option("Spark::output"), " takes the groups as they are: drop what follows $group"));
  }
  Submission submission(spark, job.runtime());
  const std::vector<InputFile> local = submission.addInputs(database, inputs, read);
  submission.addAsFile("--pipeline", "pipeline.json", job.identity().reduce);
  submission.addOptions(job.identity().flags, options.execution, false);
  return job.finish(database.folder(), local, [&](const Output& output) { return submission.run(output); });
}

}  // namespace mapfold
