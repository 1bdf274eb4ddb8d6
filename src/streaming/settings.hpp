#pragma once

#include <map>
#include <string>

#include "mapfold/streaming.hpp"
#include "streaming/key_fields.hpp"

namespace mapfold {

/// What a job's Hadoop properties mean here. One that would change the answer and is not built is a usage error.
struct StreamSettings {
  /// A part's number is two bytes of a key.
  static constexpr unsigned kMostReducers = 65'535;

  explicit StreamSettings(const StreamJob& job);

  unsigned reducers;
  uint64_t splitBytes;
  KeySplit mapOutput;
  KeySplit combineOutput;
  KeySplit reduceOutput;
  std::string reduceInputSeparator;
  std::string outputSeparator;
  KeyFields comparator;
  KeyFields partitioner;
  std::string reporterPrefix;
  bool exitStatusMatters;
  /// The properties and the job's own variables.
  std::map<std::string, std::string> variables;
};

}  // namespace mapfold
