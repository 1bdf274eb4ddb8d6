#include "streaming/task_order.hpp"

#include <cstdlib>
#include <random>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "streaming/state_lines.hpp"

namespace mapfold {
namespace {

// A piece is a part's number and a chunk's; or a file's rank, and an offset with room for the chunks of tiny splits.
constexpr int kPartShift = 32;
constexpr int kRankShift = 46;
constexpr int kOffsetShift = 2;
constexpr uint64_t kRanks = uint64_t{1} << (63 - kRankShift);
constexpr uint64_t kOffsets = uint64_t{1} << (kRankShift - kOffsetShift);

std::string variable(const char* name, const char* olderName) {
  const char* value = std::getenv(name);
  if (value == nullptr) value = std::getenv(olderName);
  return value != nullptr ? value : "";
}

/// Takes the last number out of a file's name, and leaves its width. Zero if there is none that can be a rank.
uint64_t takeNumber(std::string& path) {
  constexpr std::string_view kDigits = "0123456789";
  const size_t last = path.find_last_of(kDigits);
  if (last == std::string::npos || path.find('/', last) != std::string::npos) return 0;
  const size_t first = path.find_last_not_of(kDigits, last) + 1;
  const size_t width = last + 1 - first;
  const uint64_t number = width < 10 ? std::stoull(path.substr(first, width)) : kRanks;
  if (number >= kRanks) return 0;
  path.replace(first, width, width, '\0');
  return number;
}

}  // namespace

TaskPlace TaskPlace::fromEnvironment() {
  return {.file = variable("mapreduce_map_input_file", "map_input_file"),
          .offset = arrayIndex(variable("mapreduce_map_input_start", "map_input_start")),
          .inputs = variable("mapreduce_input_fileinputformat_inputdir", "mapred_input_dir")};
}

/// Hadoop numbers its tasks by the size of their splits, so `mapreduce_task_partition` says nothing of order. A file's
/// rank is its place among several inputs; within one input, files can only be ranked if they differ by a number.
std::optional<TaskOrder> orderOf(const TaskPlace& place) {
  if (place.part) {
    if (*place.part > TaskPlace::kLastPart)
      throw Error::usage(concat(option("TaskPlace::part"), " is ", TaskPlace::kLastPart, " at most"));
    return TaskOrder{*place.part << kPartShift, kRanks + *place.part, std::random_device()()};
  }
  if (place.file.empty() || !place.offset || *place.offset >= kOffsets) return std::nullopt;
  const uint64_t inFile = *place.offset << kOffsetShift;
  const std::vector<std::string_view> inputs = split(place.inputs, ',');
  if (inputs.size() <= 1) {
    std::string family = place.file;
    const uint64_t rank = takeNumber(family);
    return TaskOrder{rank << kRankShift | inFile, 0, checksum(family)};
  }
  std::vector<uint64_t> ranks;
  for (uint64_t rank = 0; rank < inputs.size(); ++rank) {
    const std::string folder = concat(inputs[rank], inputs[rank].ends_with('/') ? "" : "/");
    if (concat(place.file, '/').starts_with(folder)) ranks.push_back(rank);
  }
  if (ranks.size() != 1 || ranks[0] >= kRanks) return std::nullopt;
  return TaskOrder{ranks[0] << kRankShift | inFile, ranks[0], checksum(place.file)};
}

}  // namespace mapfold
