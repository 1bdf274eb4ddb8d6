#pragma once

#include <functional>
#include <string_view>

#include "engine/group/reduce_plan.hpp"
#include "engine/shuffle/shuffle_writer.hpp"
#include "streaming/settings.hpp"

namespace mapfold {

/// Lines in the engine's shuffle, by part, key and value. Equal lines are one entry with a count.
///
///     group    the part, if there are several; then the comparator's bytes, or else the key
///     detail   the key, if the group lacks it; then the value
class LineShuffle {
 public:
  LineShuffle(const Runtime& runtime, const StreamSettings& settings, unsigned parts);

  /// One worker's way in. It takes one of `shares` of the memory.
  class Writer {
   public:
    Writer(LineShuffle& lines, size_t shares) : lines_(lines), writer_(lines.shuffle_, shares) {}
    void add(std::string_view line, const KeySplit& split);
    void finish() {
      flush();
      writer_.finish();
    }

   private:
    void flush();

    const LineShuffle& lines_;
    ShuffleWriter writer_;
    std::vector<ShuffleWriter::Key> queue_;
  };

  /// Gives `write` the part's lines in blocks, as `key separator value`, until it returns false.
  void read(unsigned part, std::string_view separator, const std::function<bool(std::string_view)>& write);

 private:
  const StreamSettings& settings_;
  const unsigned parts_;
  const detail::StateTypeOf<Tally> tally_{Tally()};
  Shuffle shuffle_;
};

}  // namespace mapfold
