#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "base/arena.hpp"
#include "engine/exec/job_context.hpp"
#include "engine/shuffle/run.hpp"

namespace mapfold {

uint32_t checksum(std::string_view bytes, uint32_t seed = 0);

/// What a line says of the map task that wrote it.
struct LineStamp {
  /// Checksums of the map functor, and of the query and scope.
  uint32_t map = 0;
  uint32_t options = 0;
  /// In a job that depends on order, tasks that claim one slot of the input must have the same owner.
  uint64_t slot = 0;
  uint32_t owner = 0;

  bool operator<(const LineStamp& other) const {
    return std::tie(map, options, slot, owner) < std::tie(other.map, other.options, other.slot, other.owner);
  }
};

/// The lines between map tasks and reduce tasks: a group in hex, which keeps its order; a tab; and in base64 a stamp,
/// the rest of the entry and a checksum. A task's facts have the key `!`, which sorts first.
class StateLines {
 public:
  static constexpr std::string_view kFactsKey = "!";

  /// Only a reader with the same `reducer` text and version of mapfold finds the checksums right.
  StateLines(std::string_view reducer, bool ordered);

  void appendEntry(Buffer& out, const LineStamp& stamp, const EntryKey& key, bool marked, Value savedState);
  void appendFacts(Buffer& out, const LineStamp& stamp, uint64_t firstPiece, const JobFacts& facts);

  /// It lasts until the next `read`.
  struct Line {
    LineStamp stamp;
    EntryKey key;
    bool marked = false;
    Value savedState;

    std::optional<JobFacts> facts;
    uint64_t firstPiece = 0;
  };
  Line read(std::string_view text);

 private:
  void begin(const LineStamp& stamp);
  void end(Buffer& out, std::string_view group);

  uint32_t seed_;
  bool ordered_;
  Buffer payload_;
  std::string key_;
  Arena arena_;
};

}  // namespace mapfold
