#include <glob.h>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/session.hpp"
#include "mapfold/streaming.hpp"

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

/// Hadoop's -input takes a list with commas, and patterns.
void appendHadoopInput(std::vector<std::string>& words, const std::string& input) {
  const auto add = [&](const std::string& path) {
    words.push_back(path.starts_with('-') && path != "-" ? "./" + path : path);
  };
  if (std::error_code missing; std::filesystem::exists(input, missing)) return add(input);
  for (const std::string_view pattern :
       input.find('{') == std::string::npos ? split(input, ',') : std::vector<std::string_view>{input}) {
    glob_t found{};
    ::glob(std::string(pattern).c_str(), GLOB_NOCHECK | GLOB_BRACE, nullptr, &found);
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
    if (word == "-input") {
      appendHadoopInput(rewritten, words[at]);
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
  const std::string command = flags.text(option);
  if (flags.has(option) && command.empty()) throw Error::usage(option + " is empty: give a command");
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
                .output = flags.text("--output"),
                .writer = writeOut,
                .execution = session.execution()};
  if (flags.has("--output") && job.output.empty()) throw Error::usage("--output is empty: name a new folder");
  if (flags.has("--reducers")) job.reducers = static_cast<unsigned>(flags.count("--reducers", 0, UINT16_MAX));
  if (job.reducer == "NONE") job.reducers = 0;
  const StreamResponse response = stream(session.input(), job);
  for (const auto& [name, amount] : response.counters) session.note(concat(name, ": ", amount));
  session.reportSkipped(response.skipped);
}

}  // namespace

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
