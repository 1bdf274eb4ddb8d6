#include "streaming/settings.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"

namespace mapfold {
namespace {

/// The block size of Hadoop's local file system. It does not depend on the threads, so neither does a mapper's input.
constexpr uint64_t kSplitBytes = 32 << 20;

/// A property's name, then its older ones.
using Names = std::initializer_list<const char*>;

class Properties {
 public:
  explicit Properties(const std::map<std::string, std::string>& values) : values_(values) {}

  std::string text(Names names, const std::string& absent = "") const {
    const auto* found = find(names);
    return found != nullptr ? found->second : absent;
  }

  std::string separator(Names names) const {
    std::string value = text(names, "\t");
    if (value.empty() || value.find_first_of("\r\n") != std::string::npos) {
      throw Error::usage(concat(find(names)->first, " cannot be empty or hold a line end"));
    }
    return value == "\\t" ? "\t" : value;
  }

  uint64_t number(Names names, uint64_t absent, uint64_t least = 1) const {
    const auto* found = find(names);
    if (found == nullptr) return absent;
    const std::string_view value = found->second;
    int64_t number = 0;
    const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
    if (error != std::errc() || end != value.end() || number < static_cast<int64_t>(least)) {
      throw Error::usage(concat(found->first, " takes a whole number from ", least, " up, not ", value));
    }
    return static_cast<uint64_t>(number);
  }

  /// For what Hadoop does with Java classes: only the values that end in one of `endings` are built.
  void allowOnly(Names names, Names endings) const {
    const auto* found = find(names);
    if (found == nullptr || std::ranges::any_of(endings, [&](auto end) { return found->second.ends_with(end); }))
      return;
    const std::vector<std::string> allowed(endings.begin(), endings.end());
    throw Error::usage(concat(found->first, '=', found->second, " needs Hadoop itself",
                              allowed.empty() ? "" : ": here it can be ", joined(allowed, " or ")));
  }

 private:
  const std::pair<const std::string, std::string>* find(Names names) const {
    for (const char* name : names) {
      if (const auto found = values_.find(name); found != values_.end()) return &*found;
    }
    return nullptr;
  }

  const std::map<std::string, std::string>& values_;
};

void refuseWhatIsNotBuilt(const Properties& properties) {
  properties.allowOnly({"mapreduce.job.output.key.comparator.class", "mapred.output.key.comparator.class"},
                       {"KeyFieldBasedComparator"});
  properties.allowOnly({"mapreduce.job.partitioner.class", "mapred.partitioner.class"},
                       {"KeyFieldBasedPartitioner", "HashPartitioner"});
  properties.allowOnly({"mapred.input.format.class"}, {".TextInputFormat"});
  properties.allowOnly({"mapred.output.format.class"}, {".TextOutputFormat"});
  properties.allowOnly({"mapreduce.job.output.group.comparator.class", "mapred.output.value.groupfn.class"}, {});
  properties.allowOnly({"textinputformat.record.delimiter"}, {});
  properties.allowOnly({"stream.recordreader.class"}, {});
  properties.allowOnly({"stream.map.input.ignoreKey"}, {"true"});
  properties.allowOnly({"mapreduce.output.fileoutputformat.compress", "mapred.output.compress"}, {"false"});
  for (const char* name : {"stream.map.input", "stream.map.output", "stream.reduce.input", "stream.reduce.output"}) {
    properties.allowOnly({name}, {"text"});
  }
}

std::string variableName(std::string property) {
  const auto isPlain = [](char c) { return isDigit(c) || isAsciiLetter(c); };
  std::ranges::replace_if(property, std::not_fn(isPlain), '_');
  return property;
}

}  // namespace

StreamSettings::StreamSettings(const StreamJob& job) {
  const Properties properties(job.properties);
  refuseWhatIsNotBuilt(properties);

  const uint64_t count =
      job.reducers ? *job.reducers : properties.number({"mapreduce.job.reduces", "mapred.reduce.tasks"}, 1, 0);
  if (count > kMostReducers) throw Error::usage(concat("a job has ", kMostReducers, " reducers at most"));
  reducers = static_cast<unsigned>(count);
  splitBytes = std::max(
      properties.number({"mapreduce.input.fileinputformat.split.maxsize", "mapred.max.split.size"}, kSplitBytes),
      properties.number({"mapreduce.input.fileinputformat.split.minsize", "mapred.min.split.size"}, 0, 0));

  mapOutput = {properties.separator({"stream.map.output.field.separator"}),
               properties.number({"stream.num.map.output.key.fields"}, 1)};
  reduceInputSeparator = properties.separator({"stream.reduce.input.field.separator"});
  const Names reduceFields = {"stream.num.reduce.output.key.fields", "stream.num.reduce.output.fields"};
  reduceOutput = {properties.separator({"stream.reduce.output.field.separator"}), properties.number(reduceFields, 1)};
  // A combiner is a reducer to Hadoop. But where its lines look like the mapper's, their keys must stay as long.
  combineOutput = reduceOutput;
  if (reduceOutput.separator == mapOutput.separator) combineOutput.fields = mapOutput.fields;
  outputSeparator =
      properties.separator({"mapreduce.output.textoutputformat.separator", "mapred.textoutputformat.separator"});

  const std::string fieldSeparator =
      properties.separator({"mapreduce.map.output.key.field.separator", "map.output.key.field.separator"});
  const Names comparing = {"mapreduce.partition.keycomparator.options", "mapred.text.key.comparator.options"};
  const Names partitioning = {"mapreduce.partition.keypartitioner.options", "mapred.text.key.partitioner.options"};
  const uint64_t leadingFields = properties.number({"num.key.fields.for.partition"}, 0);
  comparator = {properties.text(comparing), fieldSeparator, *comparing.begin()};
  partitioner = {leadingFields != 0 ? concat("-k1,", leadingFields) : properties.text(partitioning), fieldSeparator,
                 *partitioning.begin()};

  reporterPrefix = properties.text({"stream.stderr.reporter.prefix"}, "reporter:");
  exitStatusMatters = properties.text({"stream.non.zero.exit.is.failure"}) != "false";

  for (const auto& [name, value] : job.properties) variables[variableName(name)] = value;
  variables["mapreduce_job_reduces"] = variables["mapred_reduce_tasks"] = concat(reducers);
  for (const auto& [name, value] : job.variables) variables[name] = value;
}

}  // namespace mapfold
