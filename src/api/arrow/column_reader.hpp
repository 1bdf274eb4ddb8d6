#pragma once

#include <string>
#include <vector>

#include "base/arena.hpp"
#include "mapfold/detail/arrow_abi.hpp"
#include "value/path.hpp"
#include "value/time/time_zone.hpp"

namespace mapfold::arrow {

/// Makes values of the arrays of one Arrow type. Any number of threads may share it.
class ColumnReader {
 public:
  /// Of structs it reads only the `wanted` fields. A type with no counterpart is an error only once it is read.
  ColumnReader(const ArrowSchema& schema, const PathSet& wanted, TimeZone zone, std::string path = "", int depth = 0);

  /// Throws unless the array has the buffers and children of the type.
  void check(const ArrowArray& array) const;

  /// Text and bytes point into the array.
  Value read(const ArrowArray& array, int64_t index, Arena& arena) const {
    if (static_cast<uint64_t>(index) >= static_cast<uint64_t>(array.length)) refuse("has an index past its end");
    index += array.offset;
    const bool mayBeNull = hasValidity_ && array.null_count != 0 && array.buffers[0] != nullptr;
    return mayBeNull && !bitAt(array.buffers[0], index) ? nullptr : decode_(*this, array, index, arena);
  }

 private:
  struct Decoders;
  /// The index has the array's offset in it.
  using Decode = Value (*)(const ColumnReader&, const ArrowArray&, int64_t index, Arena&);

  static bool bitAt(const void* bits, int64_t index) {
    return (static_cast<const uint8_t*>(bits)[index / 8] >> index % 8 & 1) != 0;
  }
  void chooseDecoder(std::string_view format);
  void addChildren(const ArrowSchema& schema, const PathSet& wanted, int depth);
  [[noreturn]] void refuse(std::string_view fault) const;

  std::string name_;
  std::string path_;
  TimeZone zone_;
  Decode decode_ = nullptr;
  /// Reads the index into a dictionary.
  Decode decodeIndex_ = nullptr;
  bool hasValidity_ = true;
  int64_t buffers_ = 0;
  /// Its place among its parent's children.
  int64_t position_ = 0;
  /// Those that are read, or the dictionary.
  std::vector<ColumnReader> children_;
  /// What the format says after its colon: a size, a decimal's digits, a union's codes.
  std::vector<int64_t> numbers_;
  /// Why it cannot be read.
  std::string fault_;
  uint8_t subtype_ = 0;
};

}  // namespace mapfold::arrow
