#include <condition_variable>

#include "api/collection_state.hpp"
#include "mapfold/database.hpp"
#include "mapfold/streaming.hpp"
#include "store/waiting_writes.hpp"
#include "streaming/command.hpp"
#include "streaming/line_shuffle.hpp"
#include "streaming/parts.hpp"
#include "streaming/splits.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

using Feed = std::function<void(const TextSink&)>;
using Variables = std::map<std::string, std::string>;

/// Hands numbered splits to the mappers, and keeps the reader one split ahead of them.
class SplitQueue {
 public:
  explicit SplitQueue(std::stop_token stop) : stop_(std::move(stop)) {}

  void push(Split split) {
    std::unique_lock lock(mutex_);
    if (changed_.wait(lock, stop_, [this] { return !waiting_; })) waiting_ = std::move(split);
    changed_.notify_all();
  }
  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }
  std::optional<Split> pop(uint64_t& number) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop_, [this] { return waiting_ || closed_; });
    changed_.notify_all();
    number = taken_++;
    return std::exchange(waiting_, std::nullopt);
  }

 private:
  std::stop_token stop_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Split> waiting_;
  uint64_t taken_ = 0;
  bool closed_ = false;
};

/// As Hadoop does, this makes the copies executable.
/// Returns the source and the copy.
std::pair<fs::path, fs::path> shipFile(const std::string& file, const fs::path& folder) {
  std::error_code error;
  const size_t mark = fs::exists(file, error) ? std::string::npos : file.rfind('#');
  fs::path source = fs::absolute(file.substr(0, mark), error);
  if (!source.has_filename()) source = source.parent_path();
  const fs::path target = folder / (mark == std::string::npos ? source : fs::path(file.substr(mark + 1))).filename();
  if (fs::is_directory(source, error)) {
    fs::create_directory_symlink(source, target, error);
  } else if (fs::copy_file(source, target, error)) {
    fs::permissions(target, fs::perms::owner_exec, fs::perm_options::add, error);
  }
  if (error) throw Error(concat("cannot give ", file, " to the commands: ", error.message()));
  return {source.lexically_normal(), target};
}

std::string absoluteName(const fs::path& path) { return path == "-" ? "stdin" : fs::absolute(path).string(); }

std::vector<InputFile> currentInputs(const CollectionData& input, const Runtime& runtime) {
  std::vector<InputFile> files = listStreamInputs(input);
  showAllWrites(files, runtime, input.readOnly);
  return files;
}

Execution withStop(Execution execution, std::stop_token stop) {
  execution.stop = std::move(stop);
  return execution;
}

class StreamRun {
 public:
  StreamRun(const CollectionData& input, const StreamJob& job)
      : input_(input),
        job_(job),
        settings_(job),
        runtime_(withStop(job.execution, stop_.get_token())),
        files_(currentInputs(input, runtime_)),
        parts_(runtime_, job),
        shuffle_(runtime_, settings_, settings_.reducers) {
    if (!job.files.empty()) workFolder_.emplace(runtime_.tempDir);
    for (const std::string& file : job.files) shipped_.insert(shipFile(file, workFolder_->path()));
    for (const fs::path& path : input.paths) inputList_ += concat(inputList_.empty() ? "" : ",", absoluteName(path));
    for (const InputFile& file : files_) progress_.totalBytes += file.size;
    const auto isPlain = [](const InputFile& file) {
      return file.format == InputFormat::Text && file.archive == nullptr &&
             FileName(file.path).compression == Compression::None;
    };
    if (!std::ranges::all_of(files_, isPlain)) progress_.totalBytes = 0;
  }

  StreamResponse run() {
    const std::stop_callback onCancel(job_.execution.stop, [this] { stop_.request_stop(); });
    Skipped skipped;
    SplitQueue splits(stop_.get_token());
    std::atomic<bool> hasReader = false;
    onWorkers(runtime_.threads + 1, [&] {
      if (hasReader.exchange(true)) return mapSplits(splits);
      skipped = cutSplits(runtime_, input_, files_, settings_.splitBytes, [&](Split split) {
        splits.push(std::move(split));
        runtime_.interrupt.check();
      });
      splits.close();
    });
    std::atomic<unsigned> next = 0;
    onWorkers(std::min(runtime_.threads, settings_.reducers), [&] {
      for (unsigned part = 0; (part = next++) < settings_.reducers;) reduce(part);
    });
    parts_.commit();
    return {std::move(facts_.counters), std::move(skipped)};
  }

 private:
  /// The first failure cancels the other workers, whose own failures then mean nothing.
  void onWorkers(size_t count, const std::function<void()>& work) {
    FirstError error;
    runWorkers(count, [&] {
      try {
        work();
      } catch (...) {
        error.capture(0);
        stop_.request_stop();
        parts_.abandon();
      }
    });
    error.rethrow();
    runtime_.interrupt.check();
  }

  void mapSplits(SplitQueue& splits) {
    // With a combiner, each worker fills two shuffles.
    const size_t shares = runtime_.threads * (job_.combiner.empty() ? 1 : 2);
    LineShuffle::Writer writer(shuffle_, shares);
    uint64_t number = 0;
    while (const std::optional<Split> split = splits.pop(number)) {
      const std::string place =
          concat(" on ", split->input->name, split->offset == 0 ? "" : concat(" from byte ", split->offset));
      const Variables variables = mapVariables(*split, number);
      const Step mapper{"mapper", job_.mapper, place, variables, [&](const TextSink& sink) { split->read(sink); }};
      if (settings_.reducers == 0) {
        writePart(mapper, settings_.mapOutput, number);
      } else if (job_.combiner.empty()) {
        runForLines(mapper, [&](std::string_view line) { writer.add(line, settings_.mapOutput); });
      } else {
        LineShuffle mapped(runtime_, settings_, 1);
        LineShuffle::Writer own(mapped, shares);
        runForLines(mapper, [&](std::string_view line) { own.add(line, settings_.mapOutput); });
        own.finish();
        const Feed feed = [&](const TextSink& sink) { mapped.read(0, settings_.reduceInputSeparator, sink); };
        runForLines({"combiner", job_.combiner, place, variables, feed},
                    [&](std::string_view line) { writer.add(line, settings_.combineOutput); });
      }
      const std::lock_guard lock(mutex_);
      progress_.bytesRead += split->size;
      if (progress_.totalBytes != 0) runtime_.report(progress_);
    }
    runtime_.interrupt.check();
    writer.finish();
  }

  void reduce(unsigned part) {
    const std::string& separator = job_.reducer.empty() ? settings_.outputSeparator : settings_.reduceInputSeparator;
    writePart({"reducer", job_.reducer, settings_.reducers > 1 ? concat(" of part ", part) : "",
               taskVariables(false, part), [&](const TextSink& sink) { shuffle_.read(part, separator, sink); }},
              job_.reducer.empty() ? KeySplit{separator} : settings_.reduceOutput, part);
  }

  struct Step {
    std::string_view role;
    const std::string& command;
    std::string place;
    Variables variables;
    Feed feed;

    std::string label() const {
      return concat("the ", role, command.empty() ? "" : concat(" `", printable(shortened(command)), '`'), place);
    }
  };

  void writePart(const Step& step, const KeySplit& split, uint64_t number) {
    Parts::Part part(parts_, number);
    if (split.separator == settings_.outputSeparator) {
      LineEndFixer ends;
      bool open = false;
      runStep(step, [&](std::string_view bytes) {
        open = !isLineEnd(bytes.back());
        part.write(ends.fix(bytes));
      });
      if (open) part.write("\n");
    } else {
      Buffer block;
      runForLines(step, [&](std::string_view line) {
        const size_t keyEnd = split.find(line);
        block.append(line.substr(0, keyEnd));
        if (keyEnd != std::string_view::npos) {
          block.append(settings_.outputSeparator);
          block.append(line.substr(keyEnd + split.separator.size()));
        }
        block.push('\n');
        if (block.size() < runtime_.chunkBytes) return;
        part.write(block.view());
        block.clear();
      });
      part.write(block.view());
    }
    part.finish();
  }

  template <class Visit>
  void runForLines(const Step& step, const Visit& visit) {
    LineSplitter lines;
    runStep(step, [&](std::string_view bytes) {
      lines.take(bytes, visit);
      if (lines.openBytes() <= runtime_.maxDocumentBytes()) return;
      throw Error(
          concat(step.label(), " wrote a line longer than the limit of ", runtime_.maxDocumentBytes() >> 20, " MiB"));
    });
    lines.finish(visit);
  }

  /// `output` never gets an empty block.
  void runStep(const Step& step, const std::function<void(std::string_view)>& output) {
    runtime_.interrupt.check();
    if (step.command.empty()) {
      return step.feed([&](std::string_view text) {
        runtime_.interrupt.check();
        if (!text.empty()) output(text);
        return true;
      });
    }
    const StreamCommand command{step.label(), launch(step), settings_.reporterPrefix, settings_.exitStatusMatters};
    const JobFacts facts = command.run(runtime_, step.feed, output);
    const std::lock_guard lock(mutex_);
    facts_.merge(facts);
  }

  /// A word that is the relative path of a shipped file, as in `python3 src/m.py`, would lead nowhere from the working
  /// folder, so it becomes the name of the copy.
  std::string withShippedNames(const std::string& command) const {
    std::vector<std::string> words;
    for (const std::string_view word : split(command, ' ')) {
      const bool isRelative = word.find('/') != std::string_view::npos && !word.starts_with('/');
      const auto copy = isRelative ? shipped_.find(fs::absolute(word).lexically_normal()) : shipped_.end();
      std::error_code missing;
      const bool isMoved = copy != shipped_.end() && !fs::exists(copy->second.parent_path() / word, missing);
      words.push_back(isMoved ? "./" + copy->second.filename().string() : std::string(word));
    }
    return joined(words, " ");
  }

  /// Hadoop finds `mapper.py` in the working folder. A stray file there named `cat` must not take that command's place.
  Launch launch(const Step& step) const {
    const fs::path folder = workFolder_ ? workFolder_->path() : "";
    const std::string command = withShippedNames(step.command);
    const std::string program = command.substr(0, command.find_first_of(" \t"));
    std::error_code missing;
    const bool local = program.find('/') == std::string::npos && (workFolder_ || fs::path(program).has_extension()) &&
                       fs::is_regular_file(folder / program, missing);
    return {{"/bin/sh", "-c", concat(local ? "./" : "", command)}, step.variables, folder};
  }

  Variables taskVariables(bool isMap, uint64_t number) const {
    Variables variables = settings_.variables;
    variables["mapreduce_task_ismap"] = variables["mapred_task_is_map"] = isMap ? "true" : "false";
    variables["mapreduce_task_partition"] = variables["mapred_task_partition"] = concat(number);
    return variables;
  }

  Variables mapVariables(const Split& split, uint64_t number) const {
    constexpr size_t kLongestVariable = 100'000;  // Linux allows 128 KiB
    Variables variables = taskVariables(true, number);
    variables["mapreduce_map_input_file"] = variables["map_input_file"] = absoluteName(split.input->path);
    variables["mapreduce_map_input_start"] = variables["map_input_start"] = concat(split.offset);
    variables["mapreduce_map_input_length"] = variables["map_input_length"] = concat(split.size);
    // Two names that match no file tell `mapfold task map` that the order of the files is unknown.
    variables["mapreduce_input_fileinputformat_inputdir"] =
        inputList_.size() < kLongestVariable ? inputList_ : "...,...";
    return variables;
  }

  const CollectionData& input_;
  const StreamJob& job_;
  const StreamSettings settings_;
  std::stop_source stop_;
  const Runtime runtime_;
  const std::vector<InputFile> files_;
  Parts parts_;
  LineShuffle shuffle_;
  std::optional<ScratchFolder> workFolder_;
  std::map<fs::path, fs::path> shipped_;
  std::string inputList_;

  std::mutex mutex_;
  JobFacts facts_;
  Progress progress_;
};

}  // namespace

StreamResponse stream(const Collection& input, const StreamJob& job) { return StreamRun(dataOf(input), job).run(); }

}  // namespace mapfold
