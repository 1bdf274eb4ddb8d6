#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "mapfold/value.hpp"

namespace mapfold {

/// The fields of a command, or of a part of one. A wrong type is an error that names the field. Null is as missing.
class Fields {
 public:
  /// `title` names the object in errors. Both must outlive it.
  Fields(Value object, std::string_view title);

  /// Refuses all fields but those in the lists, which have spaces between the names. The first has those to suggest.
  const Fields& allow(std::initializer_list<std::string_view> lists) const;
  [[noreturn]] void refuse(std::string_view name, std::string_view wanted) const;

  Value all() const { return object_; }
  Value operator[](std::string_view name) const { return object_[name]; }
  // These three must be there.
  Value required(std::string_view name) const;
  std::string text(std::string_view name) const;
  std::span<const Value> list(std::string_view name) const;
  /// Missing if it is absent.
  Value object(std::string_view name) const;
  bool flag(std::string_view name, bool absent = false) const;
  int64_t integer(std::string_view name, int64_t absent = 0) const;
  uint64_t count(std::string_view name, uint64_t absent = 0) const;

 private:
  Value object_;
  std::string_view title_;
};

/// Any command may have them. The session reads the first four. The others tune a server or speak to its validators, of
/// which there are none, and so change no answer.
inline constexpr std::string_view kCommonFields =
    "maxTimeMS collation readConcern $db comment writeConcern bypassDocumentValidation allowDiskUse lsid "
    "$readPreference $clusterTime apiVersion apiStrict apiDeprecationErrors";

/// Whether the collation is missing or compares bytes.
bool isPlainCollation(Value collation);
/// Throws unless the field `collation` is so.
void checkCollation(const Fields& fields);

}  // namespace mapfold
