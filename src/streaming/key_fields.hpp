#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

namespace mapfold {

/// Where a line's key ends: at its `fields`th separator.
struct KeySplit {
  std::string separator = "\t";
  size_t fields = 1;

  /// The offset of that separator. `npos` if the line is all key.
  size_t find(std::string_view line) const {
    size_t at = separator.size() == 1 ? line.find(separator[0]) : line.find(separator);
    for (size_t n = 1; n < fields && at != std::string_view::npos; ++n)
      at = line.find(separator, at + separator.size());
    return at;
  }
};

/// The options of Hadoop's KeyFieldBasedComparator and KeyFieldBasedPartitioner: `-n`, `-r` and
/// `-kF[.C][nr][,F[.C][nr]]`.
class KeyFields {
 public:
  KeyFields() = default;
  /// `property` names the options in a usage error.
  KeyFields(std::string_view options, std::string separator, std::string_view property);

  bool empty() const { return spans_.empty(); }
  /// Appends bytes whose order is the comparator's. None of them is the start of another.
  void appendOrder(Buffer& out, std::string_view key) const;
  /// The reducer that Hadoop would choose. With no options, it is that of HashPartitioner.
  unsigned partition(std::string_view key, unsigned reducers) const;

 private:
  /// Counted from 1. An end of zero is that of the key or the field.
  struct Span {
    size_t firstField = 1;
    size_t firstByte = 1;
    size_t lastField = 0;
    size_t lastByte = 0;
    bool numeric = false;
    bool reverse = false;

    bool parse(std::string_view text);
    void takeLetters(std::string_view& text);
  };

  size_t startOfField(std::string_view key, size_t field) const;
  std::optional<std::string_view> partOf(std::string_view key, const Span& span) const;

  std::string separator_;
  std::vector<Span> spans_;
};

}  // namespace mapfold
