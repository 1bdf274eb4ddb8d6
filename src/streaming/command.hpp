#pragma once

#include <deque>
#include <functional>
#include <string>

#include "base/process.hpp"
#include "engine/exec/job_context.hpp"
#include "engine/exec/runtime.hpp"
#include "streaming/line_splitter.hpp"

namespace mapfold {

/// The end of what a program said on standard error, for the message if it fails.
class LastWords {
 public:
  explicit LastWords(size_t lines) : most_(lines) {}

  void add(std::string_view line);
  /// A colon and the lines, indented, or nothing.
  std::string toString() const;

 private:
  size_t most_;
  std::deque<std::string> lines_;
};

/// Takes text in blocks. False if it wants no more.
using TextSink = std::function<bool(std::string_view)>;

/// One run of a mapper, combiner or reducer.
struct StreamCommand {
  /// "the mapper `cat` on in.txt"
  std::string label;
  Launch launch;
  std::string reporterPrefix;
  bool exitStatusMatters;

  /// `feed` writes the command's input. Returns the counters that it reported, and throws if it fails.
  JobFacts run(const Runtime& runtime, const std::function<void(const TextSink&)>& feed,
               const std::function<void(std::string_view)>& output) const;
};

}  // namespace mapfold
